import numpy as np
import pandas as pd
import pytest

from pipelines.dataset.cohort import fingerprint
from pipelines.dataset.inputs import Preparation, observe
from pipelines.dataset.series import Series, require_means, training_means
from pipelines.dataset.splits import draw_splits
from pipelines.dataset.window import choose_variables
from pipelines.errors import UserError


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
    with pytest.raises(UserError, match="too small to split: of its patients, 2 had the outcome"):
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
    assert choose_variables(counts, None) == list("gbcde")
    assert choose_variables(counts, ["a"]) == ["a"]
    with pytest.raises(UserError, match="no valid reading of z"):
        choose_variables(counts, ["a", "z"])


COHORT = pd.DataFrame({"stay_id": [7, 5], "subject_id": [1, 2], "label": [1, 0]})
HOURLY = pd.DataFrame(
    [(5, 0, "spo2", 90.0), (5, 1, "spo2", 94.0), (7, 1, "spo2", 70.0)],
    columns=["stay_id", "hour", "variable", "value"],
)
SPLITS = pd.DataFrame(
    [(0, 5, "train"), (0, 7, "test"), (1, 7, "train"), (1, 5, "test")],
    columns=["repeat", "stay_id", "split"],
)


def test_a_gap_takes_its_own_repeats_training_mean():
    series = Series.assemble(COHORT, HOURLY, SPLITS, training_means(HOURLY, SPLITS), hours=3)
    assert [each.ravel().tolist() for each in series.inputs(0, "test")] == [[92, 70, 92], [1]]
    assert [each.ravel().tolist() for each in series.inputs(1, "test")] == [[90, 94, 70], [0]]


def test_another_stays_values_are_not_observed():
    observed = observe(COHORT[1:], HOURLY, ["spo2"], [], hours=2)
    assert observed.ravel().tolist() == [90, 94]


@pytest.mark.parametrize("usual", [0, 1])
def test_a_rare_flag_reaches_the_models(usual):
    flags = np.full((100, 10, 1), float(usual))
    flags[0, 0] = 1 - usual
    preparation = Preparation.learn(["cpr"], [], flags.mean((0, 1)), flags, np.arange(2), True)
    rare, common = preparation.inputs(flags)[0, :2, 0]
    assert abs(rare - common) > 2


def test_a_variable_that_training_never_saw_is_refused():
    with pytest.raises(UserError, match="no value of mean_bp"):
        require_means(training_means(HOURLY.assign(variable=["spo2", "mean_bp", "spo2"]), SPLITS))


def test_the_fingerprint_follows_labels_and_values():
    prints = {
        fingerprint(COHORT, HOURLY),
        fingerprint(COHORT.assign(label=[0, 1]), HOURLY),
        fingerprint(COHORT, HOURLY.assign(value=[90, 94, 70.01])),
    }
    assert len(prints) == 3
    assert fingerprint(COHORT.copy(), HOURLY.copy()) in prints
