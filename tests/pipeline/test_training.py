"""The risk models, fair calls under natural prevalence, and the workers that train them."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort
from pipelines.cohort.splits import TEST, TRAIN, draw_splits
from pipelines.config.study import Study
from pipelines.config.tasks import TASKS
from pipelines.features.dataset import assemble_dataset
from pipelines.features.feature_set import STEPS_PER_UNIT
from pipelines.features.scores import score_stays
from pipelines.features.summaries import summarise_prefixes
from pipelines.features.time_series import TimeSeries
from pipelines.models import fitting
from pipelines.models.calibration import calibrated, fit_weights
from pipelines.models.device import require_device
from pipelines.models.family import families_of
from pipelines.models.folds import draw_folds
from pipelines.protocols.clinical import ClinicalEvaluator
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import unwatched
from pipelines.sources.source import Origin
from pipelines.storage.packing import pack, unpack
from pipelines.studies.steps.evaluate import evaluate
from pipelines.studies.steps.own_models import OwnModels

BRIEF = {"epochs": 6, "lambdas": [0.01], "folds": 3, "trees": 60, "risk_epochs": 2}
BRIEF["thesis_models"] = True
STUDY = Study(task="any", protocol="clinical", training=BRIEF, hours=4)
FAMILIES = families_of(STUDY)


def ward(n_stays, n_positive, hours, shift=1.2):
    """Two variables with gaps, of which the outcome shifts the first."""
    rng = np.random.default_rng(0)
    ids = np.arange(n_stays)
    cohort = pd.DataFrame({"stay_id": ids, "subject_id": ids, "label": (ids < n_positive) * 1})
    cohort = cohort.assign(
        age=rng.uniform(20, 90, n_stays),
        sex=None,
        care_unit=None,
        hospital=None,
        hours_to_outcome=np.nan,
        n_hours=hours,
        first_hour=0,
    )
    levels = {"stay_id": ids, "hour": range(hours), "variable": ["a", "b"]}
    hourly = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    is_shifted = (hourly["stay_id"] < n_positive) & (hourly["variable"] == "a")
    hourly["value"] = rng.normal(size=len(hourly)) + shift * is_shifted
    hourly = Batches.of(hourly[rng.random(len(hourly)) < 0.8])
    splits = draw_splits(cohort, 1, 0, balance=False)
    return cohort, hourly, assemble_dataset(cohort, hourly, splits, STUDY.protocol.design, 11)


def train(dataset, names=FAMILIES):
    trained = {}
    for name in names:
        family = FAMILIES[name]
        sweep, base_models = (
            family.sweep(STUDY.training, dataset.hours),
            map(trained.get, family.builds_on),
        )
        trained[name] = fitting.train(
            family.model, family.learners, sweep, dataset, 0, *base_models, progress=unwatched
        )
    return trained


@pytest.fixture(scope="module")
def dataset():
    return ward(1000, 100, hours=4)[2]


@pytest.fixture(scope="module")
def trained(dataset):
    return train(dataset)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_finds_the_rare_class_from_prefixes_and_survives_storage(
    dataset, trained, name
):
    fitted = unpack(pack(trained[name]), fitting.Trained).models[-1]
    model, series = fitted.load(FAMILIES[name], dataset.preparations[0]), dataset.series
    np.testing.assert_array_equal(model.risks(dataset.split(0, TEST).series), fitted.risks[TEST])
    risks, is_early = model.risks(series), series.hour < 2
    rewritten = TimeSeries(np.where(is_early[:, None], series.values, 9), series.lengths)
    np.testing.assert_allclose(model.risks(rewritten)[is_early], risks[is_early], rtol=1e-12)

    calls = risks[series.hour == 3] > dataset.preparations[0].prevalence
    assert calls[dataset.labels == 1].mean() > 0.7  # Argmax at a half would give about 0.5.
    assert balanced_accuracy_score(dataset.labels, calls) > 0.7


def test_the_blend_reuses_the_fitted_trees(trained):
    [blend], [trees] = trained["blend"].models, trained["boosted_trees"].models
    shared = {key: array for key, array in trees.state.items() if "lightgbm" in key}
    assert shared
    np.testing.assert_equal({key: blend.state[key] for key in shared}, shared)


def test_out_of_fold_risks_do_not_flatter_trees_that_learnt_noise():
    noise = ward(400, 100, hours=4, shift=0)[2]
    [fitted] = train(noise, ["boosted_trees"])["boosted_trees"].models
    training = noise.split(0, TRAIN)
    in_sample = fitted.load(FAMILIES["boosted_trees"], noise.preparations[0])
    assert roc_auc_score(training.labels, in_sample.risks(training.series)[3::4]) > 0.65
    assert roc_auc_score(training.labels, fitted.risks[TRAIN][3::4]) == pytest.approx(0.5, abs=0.1)


def test_the_smallest_cohort_and_window_are_trained_and_evaluated():
    stays, hourly, tiny = ward(6, 3, hours=1)
    none, origin = stays[:0].assign(rule=""), Origin("", False, False, "")
    cohort = Cohort(stays, none, [], TASKS["mrsa"], origin, none)
    study, readings = (
        STUDY.model_copy(update={"hours": 1}),
        pd.DataFrame({"variable": ["a", "b"], "outcome": "valid", "n_readings": 1}),
    )
    found = evaluate(
        ClinicalEvaluator,
        study,
        cohort,
        Hourly(hourly, readings),
        tiny,
        score_stays(stays, hourly),
        train(tiny),
        OwnModels({}),
        progress=unwatched,
    )
    assert set(found.metrics["model"]) == set(FAMILIES)
    assert found.metrics.drop(columns="n_stays").notna().all(axis=None)
    assert found.tables["certificates"]["reason_for_none"].all()
    assert str(found.model) == "Blend, time_cost=0.1"
    test = tiny.split(0, TEST)
    rows = found.model.predict(stays.iloc[test.stays], test.series, found.model.risks(test.series))
    assert rows["halted"].tolist() == [True, True]


def test_summaries_agree_with_a_plain_loop():
    latest, mask = np.array([0.3, 1.0, 1.0, -0.5]), np.array([0, 1, 0, 1])
    inputs = np.column_stack([latest, np.full(4, 2), mask])[None].astype(np.float32)
    for hour, found in enumerate(summarise_prefixes(inputs, 1)[0], start=1):
        seen = latest[:hour][mask[:hour] == 1] if hour > 1 else latest[:1]
        weights = np.exp(np.arange(hour) / 8)
        recent = np.average(latest[:hour], weights=weights * mask[:hour]) if hour > 1 else seen[0]
        expected = [seen[-1], seen.min(), seen.max(), seen[-1] - seen[0]]
        expected += [seen.mean(), 3 * mask[:hour].mean() ** 0.5]
        expected += [recent, 3 * np.average(mask[:hour], weights=weights) ** 0.5, 2, np.log(hour)]
        assert found / STEPS_PER_UNIT == pytest.approx(expected, abs=0.5 / STEPS_PER_UNIT)


@pytest.mark.filterwarnings("error")
def test_summaries_hold_in_a_stay_of_many_weeks():
    inputs = np.ones((1, 3000, 2), np.float32)
    inputs[0, 2992:, 1] = 0
    found = summarise_prefixes(inputs, 1)[0] / STEPS_PER_UNIT
    assert (np.diff(found[:, -1]) >= 0).all()
    assert (found[:2992, [6, 7]] == [1, 3]).all()
    assert found[-1, 7] == pytest.approx(3 * np.exp(-1 / 2), abs=0.03)


def test_calibration_undoes_overconfidence_and_never_inverts_a_part():
    rng = np.random.default_rng(0)
    truth = rng.normal(-2, 1.5, 20_000)
    labels = rng.random(len(truth)) < expit(truth)
    parts, hour = (
        np.stack([2 * truth + 3, -truth], axis=1).repeat(3, axis=0),
        np.tile(range(3), 20_000),
    )
    weights = fit_weights(parts, hour, labels.repeat(3))
    assert (weights >= 0)[:, 1:].all()
    assert np.abs(calibrated(parts, hour, weights) - expit(truth).repeat(3)).mean() < 0.01


def test_folds_keep_a_patient_whole_and_share_out_the_rare_class():
    patients = np.arange(100).repeat(2)
    folds = draw_folds(patients, patients % 10 == 3, 5, seed=0)
    np.testing.assert_array_equal(folds[::2], folds[1::2])
    assert np.bincount(folds[patients % 10 == 3]).tolist() == [4] * 5


def test_a_clinical_study_trains_the_thesis_models_only_when_asked():
    by_default = families_of(Study(task="any", protocol="clinical"))
    assert list(by_default) == ["optimal_stopping", "boosted_trees", "blend"]
    assert set(FAMILIES) == {*by_default, *families_of(Study(task="any"))}


@pytest.mark.parametrize(
    ("training", "is_trained"),
    [
        ({}, False),
        ({"deploy": "boosted_trees"}, False),
        ({"lstm": True}, True),
        ({"deploy": "blend"}, True),
    ],
)
def test_an_alarm_study_trains_an_lstm_only_when_asked(training, is_trained):
    families = families_of(Study(task="any", protocol="alarm", training=training))
    assert ("lstm" in families) == ("blend" in families) == is_trained


def test_families_share_one_table_of_features_and_learn_the_same(dataset, trained, tmp_path):
    family = FAMILIES["boosted_trees"]
    plan = family.model, family.learners, family.sweep(STUDY.training, 4), dataset, 0
    options = {"progress": unwatched, "features": tmp_path, "is_here": True}
    fitting.train(*plan, **options)
    [table] = tmp_path.iterdir()
    written = table.stat().st_ino
    [again] = fitting.train(*plan, **options).models
    assert table.stat().st_ino == written
    np.testing.assert_equal(again.risks, trained["boosted_trees"].models[0].risks)


def test_each_protocol_has_its_defaults_and_a_users_setting_wins():
    def fixed_hours(study):
        return [each["halt_step"] for each in FAMILIES["lstm_fh"].sweep(study.training, 48)]

    thesis = Study(task="any")
    assert (thesis.repeats, thesis.training.epochs, fixed_hours(thesis)) == (
        10,
        50,
        [*range(1, 49)],
    )
    assert (STUDY.repeats, STUDY.training.epochs, STUDY.training.batch_size) == (5, 6, 64)
    assert fixed_hours(STUDY) == [1, 6, 11, 17, 22, 27, 32, 38, 43, 48]


def test_an_absent_gpu_is_refused_by_name():
    with pytest.raises(UserError, match="'cuda:99'"):
        require_device("cuda:99")


KILLED_PARENT = """
import os, signal, sys, time
from filelock import FileLock
from pipelines.runtime.workers import run_jobs

def job(progress):
    print(os.getpid(), flush=True)
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(60)

with FileLock(sys.argv[1]):
    run_jobs([job], lambda fraction: None)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_workers_end_with_a_killed_parent_and_hold_no_lock(tmp_path):
    command = [sys.executable, "-c", KILLED_PARENT, tmp_path / "lock"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        worker = Path(f"/proc/{int(parent.stdout.readline())}/cmdline")
    with FileLock(tmp_path / "lock", blocking=False):
        deadline = time.monotonic() + 20
        while is_running(worker):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def is_running(cmdline):
    try:
        return bool(cmdline.read_bytes())  # That of a dead process, not yet reaped, is empty.
    except OSError:
        return False
