"""No model of an alarm sees the future, or learns from the hours after an onset."""

import numpy as np
import pytest
from hospital import Sql
from hypothesis import given, settings
from hypothesis import strategies as st
from onsets import ALARM, BRIEF, onset_tables, write
from sklearn.metrics import roc_auc_score

from pipelines.cohort.splits import TEST, TRAIN, VALIDATION, draw_splits
from pipelines.config.study import Study
from pipelines.features.dataset import as_learnt, assemble_dataset
from pipelines.features.time_series import TimeSeries
from pipelines.models.family import families_of
from pipelines.models.model import TrainingData
from pipelines.runtime.batches import Batches
from pipelines.runtime.progress import unwatched
from pipelines.storage.workspace import Workspace

OWN = "sklearn.linear_model:RidgeClassifier"
STUDY = Study(**ALARM, training=BRIEF | {"models": [OWN], "lstm": True})
FAMILIES = families_of(STUDY)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    root = tmp_path_factory.mktemp("alarm")
    sql = Sql(write(onset_tables(), root / "ward"), Workspace.open(root / "w"), **ALARM)
    found = sql.queries("cohort", "hourly")
    return as_learnt(found["cohort"], STUDY.protocol.design, 6), found["hourly"]


def series_of(stays, hourly):
    return assemble_dataset(
        stays, Batches.of(hourly), draw_splits(stays, 1, 0, False), STUDY.protocol.design, 11, 6
    )


def fitted(name, dataset, training=STUDY.training):
    [arguments] = FAMILIES[name].sweep(training, STUDY.hours)
    model = FAMILIES[name].build(arguments | {"random_state": 0}, dataset.preparations[0])
    model.fit(TrainingData(dataset.split(0, TRAIN), dataset.split(0, VALIDATION), {}), unwatched)
    return model


@pytest.fixture(scope="module")
def dataset(tables):
    return series_of(*tables)


@pytest.fixture(scope="module", params=FAMILIES)
def model(request, dataset):
    return fitted(request.param, dataset)


@settings(derandomize=True, deadline=None, max_examples=8)
@given(seed=st.integers(0, 2**16))
def test_cutting_or_rewriting_what_follows_changes_no_earlier_risk(model, dataset, seed):
    series, rng = dataset.split(0, TEST).series, np.random.default_rng(seed)
    lengths = rng.integers(1, series.lengths + 1)
    is_kept, risks = series.hour < lengths[series.stay], model.risks(series)
    cut = TimeSeries(series.values[is_kept], lengths)
    np.testing.assert_allclose(model.risks(cut), risks[is_kept], rtol=1e-9)
    others = np.where(is_kept[:, None], series.values, rng.permutation(series.values))
    rewritten = model.risks(TimeSeries(others, series.lengths, series.first_hours))
    np.testing.assert_allclose(rewritten[is_kept], risks[is_kept], rtol=1e-9)


def test_a_stored_model_goes_on_hour_by_hour_to_the_same_risks(model, dataset):
    loaded = type(model)(model.arguments, model.preparation, model.learners)
    loaded.load_state_dict(model.state_dict())
    series, memory = dataset.series.take(np.array([3])), loaded.initial_memory(1)
    steps = [loaded.advance(TimeSeries(row[None], np.array([1])), memory) for row in series.values]
    np.testing.assert_allclose(np.concatenate(steps), model.risks(series), rtol=1e-5)


def test_a_long_stay_in_blocks_has_the_risks_of_one_hour_at_a_time(model, dataset, monkeypatch):
    series = TimeSeries(dataset.series.values[:400].copy(), np.array([300, 1, 99]))
    series.values[20:150, 0] = series.values[:70, 1] = np.nan
    in_blocks = model.risks(series)
    monkeypatch.setattr("pipelines.features.time_series._ROWS_PER_BLOCK", 1)
    np.testing.assert_allclose(in_blocks, model.risks(series), rtol=1e-9)


def test_a_stay_far_longer_than_any_in_training_gets_risks(model, dataset):
    risks = model.risks(TimeSeries(dataset.series.values[:700], np.array([700])))
    assert ((risks > 0) & (risks < 1)).all()


@pytest.mark.parametrize("name", ["boosted_trees", "lstm", "logistic_regression"])
def test_it_learns_the_signal_from_the_training_stays_alone(name, tables, dataset):
    stays, hourly = tables
    is_trained_on = hourly["stay_id"].isin(stays["stay_id"][dataset.split(0, TRAIN).stays])
    changed = hourly.assign(value=hourly["value"].where(is_trained_on, 55))
    assert not changed.equals(hourly)
    model, test = fitted(name, dataset), dataset.split(0, TEST)
    np.testing.assert_equal(
        fitted(name, series_of(stays, changed)).state_dict(), model.state_dict()
    )
    assert roc_auc_score(test.targets[test.at_risk], model.risks(test.series)[test.at_risk]) > 0.8


def test_without_the_hour_and_ordering_a_steady_patient_has_a_steady_risk(dataset):
    steady = np.nanmedian(dataset.series.values, axis=0)
    series = TimeSeries(np.tile(steady, (30, 1)), np.array([30]))
    series.values[5::2, :4] = np.nan
    blind = STUDY.training.model_copy(update={"use_hour": False, "use_ordering": False})
    assert np.ptp(fitted("logistic_regression", dataset, blind).risks(series)) < 1e-12
    assert np.ptp(fitted("logistic_regression", dataset).risks(series)) > 1e-5
