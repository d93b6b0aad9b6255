import numpy as np
import pandas as pd
import pytest

from pipelines.cohort.hourly import Hourly, choose_variables
from pipelines.cohort.selection import data_fingerprint as fingerprint
from pipelines.cohort.splits import draw_splits
from pipelines.config.protocols import thesis
from pipelines.features.dataset import assemble_dataset
from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError


def make_cohort(n):
    """The first stays are the same for any n."""
    draws = np.random.default_rng(0).random((n, 2))
    return pd.DataFrame(
        {
            "stay_id": np.arange(n),
            "subject_id": np.cumsum(draws[:, 0] < 0.8),
            "label": (draws[:, 1] < 0.2).astype(int),
        }
    )


def test_splits_are_balanced_by_patient_and_80_10_10():
    cohort = make_cohort(3000)
    for _, stays in draw_splits(cohort, repeats=3, seed=0).merge(cohort).groupby("repeat"):
        assert stays["stay_id"].is_unique
        assert stays.groupby("subject_id")["split"].nunique().max() == 1
        assert stays.groupby("split")["label"].mean().tolist() == [0.5] * 3
        assert stays["label"].sum() == cohort["label"].sum()
        shares = stays["split"].value_counts(normalize=True).to_dict()
        assert shares == pytest.approx({"train": 0.8, "validation": 0.1, "test": 0.1}, abs=0.02)


def test_splits_follow_seed_and_repeat_and_not_row_order():
    cohort = make_cohort(500)
    splits = draw_splits(cohort, repeats=2, seed=0)
    assert splits.equals(draw_splits(cohort[::-1], repeats=2, seed=0))
    assert not splits.equals(draw_splits(cohort, repeats=2, seed=1))
    first, second = (
        set(part["stay_id"]) for _, part in splits.query("split == 'test'").groupby("repeat")
    )
    assert len(first & second) < len(first) / 2


def test_few_stays_change_split_when_the_cohort_grows():
    before, after = (draw_splits(make_cohort(n), repeats=1, seed=0) for n in (3000, 3300))
    both = before.merge(after, on="stay_id")
    assert len(both) > 0.9 * len(before)
    assert (both["split_x"] != both["split_y"]).mean() < 0.03


def test_three_patients_of_each_class_are_the_fewest_that_split():
    cohort = pd.DataFrame({"stay_id": range(6), "subject_id": range(6), "label": [0, 1] * 3})
    assert draw_splits(cohort, repeats=1, seed=0).groupby("split").size().tolist() == [2, 2, 2]
    with pytest.raises(UserError, match=r"too small\D+2\D+3\D"):
        draw_splits(cohort.assign(subject_id=[0, 1, 2, 1, 4, 5]), repeats=1, seed=0)


@pytest.mark.parametrize("balance", [True, False])
def test_patients_with_stays_of_both_classes_are_enough_to_split(balance):
    stays = np.arange(20)
    cohort = pd.DataFrame({"stay_id": stays, "subject_id": stays // 4, "label": stays % 4 // 3})
    cohort.loc[:7, "label"] = [0] * 4 + [1] * 4
    splits = draw_splits(cohort, repeats=5, seed=0, balance=balance).merge(cohort)
    assert splits.groupby(["repeat", "split"])["label"].nunique().tolist() == [2] * 15
    assert splits.groupby(["repeat", "subject_id"])["split"].nunique().max() == 1


def test_the_five_variables_go_by_valid_readings_and_then_by_name():
    counts = pd.DataFrame(
        [
            *((name, "valid", 5) for name in "fedcb"),
            ("g", "valid", 6),
            ("a", "valid", 4),
            ("a", "no number", 99),
        ],
        columns=["variable", "outcome", "n_readings"],
    )
    hourly = Hourly(Batches.of(counts), counts)
    assert choose_variables(hourly, None, 5).variables == list("bcdeg")
    assert choose_variables(hourly, ["a"], 5).variables == ["a"]
    with pytest.raises(UserError, match=r"\bz\b.*`variables`"):
        choose_variables(hourly, ["a", "z"], 5)


COHORT = pd.DataFrame({"stay_id": [7, 5], "subject_id": [1, 2], "label": [1, 0], "n_hours": 3})
COHORT["first_hour"] = 0
HOURLY = pd.DataFrame(
    [(5, 0, "spo2", 90.0), (5, 1, "spo2", 94.0), (7, 1, "spo2", 70.0)],
    columns=["stay_id", "hour", "variable", "value"],
)
SPLITS = pd.DataFrame(
    [(0, 5, "train"), (0, 7, "test"), (1, 7, "train"), (1, 5, "test")],
    columns=["repeat", "stay_id", "split"],
)


def thesis_series(hourly):
    return assemble_dataset(COHORT, Batches.of(hourly), SPLITS, thesis.PROTOCOL.design, min_cell=11)


def test_a_gap_takes_its_own_repeats_training_mean():
    dataset = thesis_series(HOURLY)
    for repeat, filled in enumerate([[92, 70, 92], [90, 94, 70]]):
        series = dataset.split(repeat, "test").series
        assert dataset.preparations[repeat].inputs(series.dense()).ravel().tolist() == filled


def test_another_stays_values_are_not_observed():
    assert TimeSeries.observe(COHORT[1:], np.array([2]), [HOURLY], ["spo2"]).values.tolist() == [
        [90],
        [94],
    ]


def test_charts_of_any_lengths_keep_their_rows_through_padding():
    series = TimeSeries(np.arange(6.0)[:, None], np.array([1, 3, 2]))
    assert series.take(np.array([2, 0])).values.ravel().tolist() == [4, 5, 0]
    assert series.map(lambda dense: dense.cumsum(axis=1)).ravel().tolist() == [0, 1, 3, 6, 4, 9]


@pytest.mark.parametrize("n_stays", [40, 333, 3000])
def test_ten_repeats_test_every_patient_once(n_stays):
    cohort = make_cohort(n_stays).assign(label=lambda stays: stays["subject_id"] % 3 == 0)
    splits = draw_splits(cohort, repeats=20, seed=0, balance=False)
    for _, turns in splits.groupby(splits["repeat"] // 10):
        for name in "test", "validation":
            assert sorted(turns.loc[turns["split"] == name, "stay_id"]) == list(range(n_stays))


@pytest.mark.parametrize("usual", [0, 1])
def test_a_rare_flag_reaches_the_models(usual):
    flags = np.full((100, 10, 1), float(usual))
    flags[0, 0] = 1 - usual
    preparation = Preparation.learn(
        ["cpr"], [], flags.reshape(-1, 1), np.arange(2), "carried forward"
    )
    rare, common = preparation.inputs(flags)[0, :2, 0]
    assert abs(rare - common) > 2


def test_a_variable_that_training_never_saw_is_refused():
    with pytest.raises(UserError, match="no value of mean_bp"):
        thesis_series(HOURLY.assign(variable=["spo2", "mean_bp", "spo2"]))


def test_the_fingerprint_follows_labels_and_values():
    moved = HOURLY.assign(value=[90, 94, 70.01])
    prints = {
        fingerprint(COHORT, Batches.of(HOURLY)),
        fingerprint(COHORT.assign(label=[0, 1]), Batches.of(HOURLY)),
        fingerprint(COHORT, Batches.of(moved)),
    }
    assert len(prints) == 3
    assert fingerprint(COHORT.copy(), Batches.of(HOURLY[:2], HOURLY[2:])) in prints
