"""What the two stopping classifiers share, and the optimal rule."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from safetensors.numpy import load, save
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.svm import LinearSVC

from benchmarks.stopping import BALANCED, GIVEN, PREVALENCE, costs_against_fixed, risk_paths, ucr
from benchmarks.training import noisy_series
from earliest_model import (
    CertifiedStoppingClassifier,
    LstmRiskClassifier,
    OptimalStoppingClassifier,
    fit_together,
)
from pipelines.reproduction.earliest.simple_signal import DISTRIBUTIONS, least_cost, simple_signal

pytestmark = pytest.mark.filterwarnings("error")

both = pytest.mark.parametrize("kind", [OptimalStoppingClassifier, CertifiedStoppingClassifier])
BRIEF = LstmRiskClassifier(hidden_size=4, epochs=2, batch_size=15)
X, y = noisy_series(60, np.random.default_rng(0))
paths, outcomes = risk_paths(2000, np.random.default_rng(0), prevalence=PREVALENCE)


class Recorder(BaseEstimator):
    """Takes gaps, and remembers the cases that it was trained on and asked about."""

    def fit(self, X, y):
        self.trained_, self.asked_ = set(X[:, 0]), set()
        return self

    def predict_proba_path(self, X):
        self.asked_ |= set(X[:, 0])
        return np.full((*X.shape, 2), 0.5)


class Plain:
    """Knows nothing of scikit-learn, and overwrites its input."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba_path(self, X):
        path = X.copy()
        X[:] = 0
        return path


class Unsorted(Plain):
    def fit(self, X, y):
        self.classes_ = np.unique(y)[::-1]


@both
@pytest.mark.parametrize("estimator", [Plain(), FrozenEstimator(Plain())], ids=["own", "frozen"])
def test_a_plain_object_can_be_the_risk_model(kind, estimator):
    model = clone(kind(estimator, random_state=0)).fit(paths, outcomes)
    stream = model.stream()
    stream.update(paths[:, :3])
    assert_equal(vars(stream.update(paths[:, 3:])), vars(model.decide(paths)))
    assert_allclose(model.predict_proba_path(paths), paths)
    assert model.decide(paths).n_steps_seen.mean() < 9


@both
def test_classes_in_another_order_are_refused(kind):
    with pytest.raises(ValueError, match="classes_ to be sorted"):
        kind(Unsorted()).fit(paths, outcomes)


@both
def test_the_rule_is_learnt_on_cases_that_the_risk_model_never_saw(kind):
    series = np.column_stack([np.arange(60), np.full(60, np.nan)])
    members = kind(Recorder(), random_state=0).fit(series, y).estimators_
    for member in members:
        assert member.asked_
        assert member.asked_ == set(range(60)) - member.trained_
    n_held_out = len(set().union(*(member.asked_ for member in members)))
    assert n_held_out == (60 if kind is OptimalStoppingClassifier else 18)


@both
def test_a_frozen_model_is_not_refitted_and_all_cases_are_held_out(kind):
    fitted = Recorder().fit(np.full((1, 1), -1), [0])
    kind(FrozenEstimator(fitted)).fit(np.arange(60.0)[:, None], y)
    assert (fitted.trained_, fitted.asked_) == ({-1}, set(range(60)))


@both
def test_a_frozen_models_classes_count_even_if_y_lacks_one(kind):
    names = np.array(["a", "b", "c"])
    fitted = clone(BRIEF).fit(X, names[np.arange(60) % 3])
    assert_array_equal(kind(FrozenEstimator(fitted)).fit(X, names[2 * y]).classes_, names)
    with pytest.raises(ValueError, match=r"labels.*frozen"):
        kind(FrozenEstimator(fitted)).fit(X, y)


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (OptimalStoppingClassifier(GIVEN), {"time_cost": 0.02, **BALANCED}),
        (CertifiedStoppingClassifier(GIVEN), {"max_loss": 0.1, "per_class": True}),
    ],
)
def test_a_stored_rule_serves_other_settings(model, change):
    before = clone(model).fit(paths, outcomes)
    state = load(save(before.state_dict()))
    assert not any(len(paths) in array.shape for array in state.values())
    changed = clone(model).load_state_dict(state).set_params(**change).decide(paths)
    expected = clone(model).set_params(**change).fit(paths, outcomes).decide(paths)
    assert_equal(vars(changed), vars(expected))
    assert (changed.n_steps_seen != before.decide(paths).n_steps_seen).any()


@both
def test_a_state_must_match_the_estimator(kind):
    rule_alone = kind(GIVEN).fit(paths, outcomes).state_dict()
    with pytest.raises(ValueError, match="a rule alone"):
        kind().load_state_dict(rule_alone)
    with pytest.raises(ValueError, match=r"estimator\.0"):
        kind(GIVEN).load_state_dict(kind(BRIEF).fit(X, y).state_dict())
    with pytest.raises(TypeError, match="FrozenEstimator"):
        kind(Recorder()).fit(X[:, :, 0], y).state_dict()


@both
def test_the_label_is_the_cheaper_call(kind):
    decision = kind(GIVEN, **BALANCED).fit(paths, outcomes).decide(paths)
    assert_array_equal(decision.labels, decision.probabilities[:, 1] > PREVALENCE)
    assert (decision.labels != decision.probabilities.argmax(axis=1)).any()


def test_all_networks_share_one_stack_and_end_as_if_alone():
    kinds = [OptimalStoppingClassifier, OptimalStoppingClassifier, CertifiedStoppingClassifier]
    models = [kind(BRIEF, random_state=seed) for seed, kind in enumerate(kinds)]
    datasets, progress = [(X, y), (X[:41], y[:41]), (X, y)], []
    fit_together(models, datasets, on_epoch=progress.append)
    assert progress == [0.5, 1]
    for model, data in zip(models, datasets, strict=True):
        alone = clone(model).fit(*data)
        assert_allclose(model.predict_proba_path(X), alone.predict_proba_path(X), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "labels", "error", "message"),
    [
        (OptimalStoppingClassifier(time_cost=-1), y, ValueError, "time_cost"),
        (OptimalStoppingClassifier(n_folds=1), y, ValueError, "n_folds"),
        (OptimalStoppingClassifier(miss_cost=0), y, ValueError, "miss_cost"),
        (OptimalStoppingClassifier(miss_cost=2), np.arange(60) % 3, ValueError, "2 classes"),
        (OptimalStoppingClassifier(), np.arange(60) == 0, ValueError, "2 cases of each class"),
        (OptimalStoppingClassifier(LinearSVC()), y, TypeError, "predict_proba_path"),
        (OptimalStoppingClassifier(Plain), y, TypeError, r"Pass Plain\(\)"),
        (OptimalStoppingClassifier(GIVEN.estimator), y, TypeError, "FrozenEstimator"),
        (OptimalStoppingClassifier(GIVEN), y, ValueError, r"shape \(60, 10, 2\)"),
        (CertifiedStoppingClassifier(max_loss=2), y, ValueError, "max_loss"),
        (CertifiedStoppingClassifier(confidence=95), y, ValueError, "confidence"),
        (CertifiedStoppingClassifier(per_class="no"), y, ValueError, "per_class"),
    ],
)
def test_mistakes_are_named(model, labels, error, message):
    with pytest.raises(error, match=message):
        model.fit(X, labels)


@pytest.mark.parametrize("factor", [np.nan, 2])
def test_a_path_must_be_probabilities(factor):
    with pytest.raises(ValueError, match="probabilities that sum"):
        OptimalStoppingClassifier(GIVEN).fit(paths * factor, outcomes)


def cost(decision, labels, time_cost, n_steps=10):
    return np.mean((decision.labels != labels) + time_cost * decision.n_steps_seen / n_steps)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize("time_cost", [0.1, 0.5, 1.5])
def test_with_the_true_posterior_it_finds_the_known_optimum(distribution, time_cost):
    series, labels, _ = simple_signal(10_000, np.random.default_rng(0), distribution)
    to_come = (1 - DISTRIBUTIONS[distribution].cumsum()).clip(min=0)
    p = np.where(series.cumsum(axis=1), 1, to_come / (1 + to_come))
    path = np.stack([1 - p, p], axis=2)
    decision = OptimalStoppingClassifier(GIVEN, time_cost).fit(path, labels).decide(path)
    assert cost(decision, labels, time_cost) == pytest.approx(
        least_cost(distribution, time_cost), abs=0.008
    )


@pytest.mark.parametrize("n_steps", [10, 48])
def test_it_beats_the_best_fixed_step_on_a_rare_outcome(n_steps):
    rule, fixed = costs_against_fixed(3000, n_steps, seed=0)
    assert rule < fixed - 0.015


def test_it_does_not_wait_for_noise():
    labels = np.random.default_rng(1).permutation(outcomes)
    decision = OptimalStoppingClassifier(GIVEN, **BALANCED).fit(paths, labels).decide(paths)
    assert decision.n_steps_seen.mean() < 2.5


def test_with_many_classes_it_halts_when_the_class_shows():
    rng = np.random.default_rng(0)
    labels, shown = rng.integers(5, size=1000), rng.integers(1, 7, size=1000)
    is_shown = np.arange(1, 7) >= shown[:, None]
    guesses = rng.dirichlet(np.full(5, 50), size=is_shown.shape)
    path = np.where(is_shown[..., None], np.eye(5)[labels, None], guesses)
    decision = OptimalStoppingClassifier(GIVEN).fit(path, labels).decide(path)
    assert_array_equal(decision.n_steps_seen, shown)


def test_the_risk_network_does_not_learn_noise():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(400, 4, 8)), np.arange(400) % 2
    model = LstmRiskClassifier(epochs=30, random_state=0).fit(noise[:300], labels[:300])
    assert np.abs(model.predict_proba(noise[300:]) - 0.5).mean() < 0.15


@pytest.mark.slow
def test_with_its_defaults_it_halts_at_simple_signals():
    rng = np.random.default_rng(0)
    models = [OptimalStoppingClassifier(random_state=0) for _ in DISTRIBUTIONS]
    fit_together(models, [simple_signal(1600, rng, name)[:2] for name in DISTRIBUTIONS])
    for model, name in zip(models, DISTRIBUTIONS, strict=True):
        series, labels, signal = simple_signal(10_000, rng, name)
        decision = model.decide(series)
        assert cost(decision, labels, 0.1) < least_cost(name, 0.1) + 0.01
        if name == "uniform":
            assert np.sqrt(np.mean((decision.n_steps_seen - signal) ** 2)) <= 0.3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "most"), [("ItalyPowerDemand", 0.21), ("GunPoint", 0.121), ("ACSF1", 0.33)]
)
def test_ucr_series_cost_less_than_with_the_best_peer(open_data, name, most):
    assert ucr(open_data / "ucr" / name).mean() <= most
