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
from sklearn.tree import ExtraTreeRegressor

from pipelines.dataset.series import Series, training_means
from pipelines.dataset.splits import TEST, draw_splits
from pipelines.errors import UserError
from pipelines.evaluation.held_out import evaluate
from pipelines.progress import unwatched
from pipelines.study import Study
from pipelines.training.calibration import calibrated, fit_weights, sharpened
from pipelines.training.cross_fitting import draw_folds
from pipelines.training.families import FAMILIES, lend_members
from pipelines.training.fitting import fit_candidates
from pipelines.training.predictor import Predictor
from pipelines.training.store import load_models, save_models
from pipelines.training.summaries import STEPS_PER_UNIT, summarise_prefixes
from pipelines.training.tabular import _leaves, as_columns
from pipelines.training_settings import Training

BRIEF = {"epochs": 6, "lambdas": [0.01], "folds": 3, "trees": 60, "risk_epochs": 2}
STUDY = Study(task="any", protocol="clinical", training=BRIEF)


def ward(n_stays, n_positive, hours, shift=1.2):
    """Two variables with gaps, of which the outcome shifts the first."""
    rng = np.random.default_rng(0)
    ids = np.arange(n_stays)
    cohort = pd.DataFrame({"stay_id": ids, "subject_id": ids, "label": (ids < n_positive) * 1})
    cohort = cohort.assign(age=rng.uniform(20, 90, n_stays), sex=None, care_unit=None)
    levels = {"stay_id": ids, "hour": range(hours), "variable": ["a", "b"]}
    hourly = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    is_shifted = (hourly["stay_id"] < n_positive) & (hourly["variable"] == "a")
    hourly["value"] = rng.normal(size=len(hourly)) + shift * is_shifted
    hourly = hourly[rng.random(len(hourly)) < 0.8]
    splits = draw_splits(cohort, 1, 0, balance=False)
    return Series.assemble(cohort, hourly, splits, training_means(hourly, splits), hours, True)


def train(series):
    fitted = {}
    for name, family in FAMILIES.items():
        plan = family.candidates(STUDY.training, series.hours, series.repeats, seed=0)
        for lender in family.builds_on:
            lend_members(fitted[lender], plan)
        fitted[name] = fit_candidates(plan, series, STUDY.training, unwatched)
    return fitted


@pytest.fixture(scope="module")
def series():
    return ward(1000, 100, hours=4)


@pytest.fixture(scope="module")
def fitted(series):
    return train(series)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_finds_the_rare_class_from_prefixes_and_survives_storage(
    series, fitted, name, tmp_path
):
    save_models(tmp_path / "models", fitted[name])
    loaded = load_models(tmp_path / "models", FAMILIES[name])
    before, after = (
        Predictor(each[-1].model, series.preparation(0)) for each in (fitted[name], loaded)
    )
    risks = after.risks(series.observed)
    np.testing.assert_array_equal(risks, before.risks(series.observed))
    rewritten = np.where(np.arange(4)[:, None] < 2, series.observed, 9)
    np.testing.assert_allclose(after.risks(rewritten)[:, :2], risks[:, :2], rtol=1e-12)

    [calls] = after.calls(series.observed, ["halt_step=4"])
    assert calls.labels[series.labels == 1].mean() > 0.7  # Argmax at a half would give about 0.5.
    assert balanced_accuracy_score(series.labels, calls.labels) > 0.7


def test_the_blend_takes_over_its_lenders_members(fitted):
    [blend], [trees] = fitted["blend"], fitted["boosted_trees"]
    own = blend.model.state_dict()
    shared = {key: array for key, array in trees.model.state_dict().items() if "trees" in key}
    assert shared
    np.testing.assert_equal({key: own[key] for key in shared}, shared)


def test_out_of_fold_errors_do_not_flatter_trees_that_learnt_noise():
    noise = ward(400, 100, hours=4, shift=0)
    plan = FAMILIES["boosted_trees"].candidates(STUDY.training, 4, noise.repeats, seed=0)
    [(_, model)] = fit_candidates(plan, noise, STUDY.training, unwatched)
    inputs, labels = noise.inputs(0, "train")
    assert roc_auc_score(labels, model.risks(inputs)[:, -1]) > 0.75
    assert model.errors_.mean() == pytest.approx(0.5, abs=0.07)


def test_the_smallest_cohort_and_window_are_trained_and_evaluated():
    tiny = ward(6, 3, hours=1)
    tables, model = evaluate(train(tiny), tiny, STUDY, False, unwatched)
    assert set(tables["scores"]["model"]) == set(FAMILIES)
    assert tables["scores"].notna().all(axis=None)
    assert not tables["certificates"]["is_certified"].any()
    assert (model.family, model.setting) == ("blend", "time_cost=0.1")
    assert model.decide(tiny.part(0, TEST)[0]).n_steps_seen.tolist() == [1, 1]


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


def test_stored_trees_send_each_row_where_scikit_learn_does():
    rng = np.random.default_rng(0)
    rows = rng.integers(-100, 100, (2000, 5), np.int8)
    grown = ExtraTreeRegressor(max_depth=6, random_state=0).fit(rows, rng.random(2000))
    tree = grown.tree_
    nodes = np.column_stack([tree.feature, np.floor(tree.threshold), tree.children_right])
    np.testing.assert_array_equal(_leaves(nodes.astype(int), as_columns(rows)), grown.apply(rows))


def test_calibration_undoes_overconfidence_and_never_inverts_a_part():
    rng = np.random.default_rng(0)
    truth = rng.normal(-2, 1.5, 20_000)
    labels = rng.random(len(truth)) < expit(truth)
    parts = np.stack([2 * truth + 3, -truth], axis=1)[:, None].repeat(3, axis=1)
    weights = fit_weights(parts, labels)
    assert (weights >= 0)[:, 1:].all()
    assert np.abs(calibrated(parts, weights) - expit(truth)[:, None]).mean() < 0.01


def test_weights_fitted_on_noisy_members_are_sharpened_for_their_mean():
    rng = np.random.default_rng(0)
    members = rng.normal(-2, 1.5, 50_000) + rng.normal(0, 0.7, (5, 50_000))
    labels, folds = rng.random(50_000) < expit(members.mean(axis=0)), np.arange(50_000) % 5
    members = members[:, :, None, None]
    weights = fit_weights(members[folds, np.arange(50_000)], labels)
    assert weights[0, 1] < 0.87
    assert sharpened(weights, members, folds)[0, 1] == pytest.approx(1, abs=0.07)


def test_folds_keep_a_patient_whole_and_share_out_the_rare_class():
    patients = np.arange(100).repeat(2)
    folds = draw_folds(patients, patients % 10 == 3, 5, np.random.default_rng(0))
    np.testing.assert_array_equal(folds[::2], folds[1::2])
    assert np.bincount(folds[patients % 10 == 3]).tolist() == [4] * 5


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


def test_an_absent_gpu_is_refused_by_name(series):
    with pytest.raises(UserError, match="cannot use the device 'cuda:99'"):
        fit_candidates([], series, Training(device="cuda:99"), unwatched)


KILLED_PARENT = """
import os, signal, sys, time
from filelock import FileLock
from pipelines.training.parallel import run_jobs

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
