"""A cohort that is too large for memory is worked on in parts, and gives the same results."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from onsets import ALARM, BRIEF, onset_tables
from scipy.special import expit

from pipelines.api import predict, run
from pipelines.cohort import ordering
from pipelines.cohort.hourly import Hourly
from pipelines.features import scores, time_series
from pipelines.features.dataset import Split
from pipelines.features.feature_set import Inputs
from pipelines.models import calibration
from pipelines.protocols import alarm_model
from pipelines.runtime import mapped
from pipelines.runtime.batches import Batches
from pipelines.runtime.workers import run_in_turn
from pipelines.storage import values
from pipelines.storage.tables import write_table


@pytest.fixture
def in_small_parts(monkeypatch):
    def shrink():
        for module in mapped, ordering, values:
            monkeypatch.setattr(module, "LARGE", 2000)
        for module in ordering, scores:
            monkeypatch.setattr(module, "STAYS_PER_BATCH", 37)
        monkeypatch.setattr(mapped, "_ROWS_AT_ONCE", 101)
        monkeypatch.setattr(time_series, "HOURS_PER_BATCH", 700)

    return shrink


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        ALARM
        | {"cohort": {"time_zero": {"variable": "urine", "at_least": 55}, "lookback_hours": 3}},
        {"task": "shock", "protocol": "clinical", "hours": 4},
    ],
    ids=["alarm", "clinical"],
)
def test_a_study_in_small_parts_gives_the_same_files(
    settings, in_small_parts, monkeypatch, tmp_path
):
    monkeypatch.setattr("pipelines.models.fitting.run_jobs", run_in_turn)
    tables, found = onset_tables(), []
    for name in "whole", "parts":
        training = BRIEF | {"lstm": True}
        study = run(name, tables, workspace=tmp_path, repeats=2, training=training, **settings)
        files = [getattr(study, each) for each in ("hourly", "scores", "predictions", "summary")]
        found.append([*files, *study.tables.values(), predict(name, tables, workspace=tmp_path)])
        in_small_parts()
    assert [*(tmp_path / "studies/parts/assets/imputed_series").glob("*/*.npy")]
    assert [*(tmp_path / "studies/parts/assets/first_hours").glob("*/*.5.arrow")]
    for whole, parts in zip(*found, strict=True):
        pd.testing.assert_frame_equal(whole, parts)


@pytest.mark.parametrize(
    "ids", [np.arange(100) * 3, [f"s{n:03}" for n in range(100)]], ids=["numbers", "text"]
)
def test_hourly_values_come_in_order_whatever_the_engines(ids, in_small_parts, tmp_path):
    in_small_parts()
    levels = {"stay_id": ids, "hour": range(-2, 5), "variable": ["b", "a", "c"]}
    rows = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    rows = rows.assign(value=np.arange(len(rows)) / 7).sample(frac=0.6, random_state=0)
    given = pa.table(rows.assign(outcome="valid", n_readings=1))
    pieces = map(pa.table, given.to_batches(300))
    hourly = Hourly.of(pieces, pd.DataFrame({"stay_id": ids}), folder=tmp_path)
    write_table(hourly.with_lookback, tmp_path / "hourly.parquet")
    expected = rows.sort_values([*levels], ignore_index=True).astype({"hour": "int32"})
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "hourly.parquet"), expected)
    assert [each["stay_id"].nunique() for each in hourly.values] == [37, 37, 26]
    assert [path.name for path in tmp_path.iterdir()] == ["hourly.parquet"]


def test_batches_with_few_and_many_categories_make_one_file(tmp_path):
    names = [f"name {n}" for n in range(400)]
    frames = (pd.DataFrame({"name": pd.Categorical(each)}) for each in ([], names[:2], names[2:]))
    write_table(Batches.of(*frames), tmp_path / "names.parquet", is_synthetic=True)
    found = pd.read_parquet(tmp_path / "names.parquet")
    pd.testing.assert_frame_equal(found, pd.DataFrame({"name": names}))
    assert found.attrs == {"synthetic": True}


def test_a_worker_is_sent_a_files_name_but_a_part_of_it_whole(in_small_parts, tmp_path):
    in_small_parts()
    mapped.write_array(table := np.arange(9000.0).reshape(-1, 3), tmp_path / "table.npy")
    stored = mapped.read_array(tmp_path / "table.npy")
    assert len(pickle.dumps(mapped.by_name(stored))) < 500
    for sent, expected in (stored, table), (stored[5:], table[5:]):
        build, arguments, *state = mapped.by_name(sent)
        received = build(*arguments)
        for each in state:
            received.__setstate__(each)
        np.testing.assert_array_equal(received, expected)


def test_a_sample_of_very_many_hours_keeps_the_odds(monkeypatch):
    monkeypatch.setattr(alarm_model, "_MOST_POSITIVES", 500)
    stays = np.arange(2000)
    series = time_series.TimeSeries(np.zeros((40_000, 1)), np.full(2000, 20))
    split = Split(stays, series, None, stays, None, None, np.where(stays % 4, np.nan, 18.5), 6)
    inputs = Inputs(series, None, lambda rows: series.values[rows])
    examples = alarm_model.AlarmExamples(inputs, split, stays >= 0, {}, 0)
    for each in examples, replace(examples, stays=stays < 400):
        sample, targets = each.sample(), each.targets[each.is_used]
        assert sample.targets.sum() == 500
        odds = sample.targets.sum() / (~sample.targets).sum() * np.exp(sample.offset)
        assert odds == pytest.approx(targets.sum() / (~targets).sum())


def test_weights_from_a_sample_of_very_many_hours_are_calibrated(monkeypatch):
    monkeypatch.setattr(calibration, "_MOST_OF_A_CLASS", 12_000)
    rng = np.random.default_rng(0)
    hour, log_odds = np.arange(200_000) % 10, rng.normal(-2.5, size=(200_000, 1))
    truth = expit(0.7 * log_odds[:, 0] - 1.25 + hour / 10)
    weights = calibration.fit_weights(log_odds, hour, rng.random(len(hour)) < truth)
    assert np.abs(calibration.calibrated(log_odds, hour, weights) / truth - 1).mean() < 0.06
