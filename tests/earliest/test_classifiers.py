"""What is particular to each of the three networks."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.special import logit

import earliest_model
from benchmarks.training import noisy_series
from earliest_model import (
    EarliestClassifier,
    LstmFhClassifier,
    LstmRiskClassifier,
    LstmSClassifier,
    fit_together,
)
from pipelines.reproduction.earliest.simple_signal import simple_signal

X, y = noisy_series(40, np.random.default_rng(0))


def test_simple_signal_halts_at_the_signal_and_lam_moves_it():
    rng = np.random.default_rng(0)
    (*train, _), (X_test, y_test, ideal) = simple_signal(1600, rng), simple_signal(500, rng)
    models = [EarliestClassifier(lam, random_state=0) for lam in (0, 0.014, 0.15)]
    late, middle, early = (m.decide(X_test) for m in fit_together(models, [train] * 3))
    assert np.mean(middle.labels == y_test) >= 0.95
    assert np.sqrt(np.mean((middle.n_steps_seen - ideal) ** 2)) <= 1
    assert late.n_steps_seen.mean() > middle.n_steps_seen.mean() > 7
    assert early.n_steps_seen.mean() < 2


def test_lam_steers_halting_through_learning_and_not_through_its_start_alone(monkeypatch):
    monkeypatch.setattr("earliest_model._classifiers.TYPICAL_GAIN", np.inf)  # All start alike.
    data = noisy_series(400, np.random.default_rng(0))

    def steps(**settings):
        models = [EarliestClassifier(lam, random_state=0, **settings) for lam in (0, 0.06, 0.3)]
        return [m.decide(X).n_steps_seen.mean() for m in fit_together(models, [data] * 3)]

    assert steps(epochs=1, learning_rate=1e-12) == [10] * 3
    late, middle, early = steps(epochs=15, learning_rate=0.01)
    assert late > middle + 1 > early + 1
    assert early < 3


@pytest.mark.parametrize(("p", "median"), [(0.6, 1), (0.4, 2), (0.1, 7), (0.01, 10)])
def test_earliest_halts_at_the_median_of_its_policy(p, median):
    model = EarliestClassifier(epochs=1, random_state=0).fit(X, y)
    state = model.state_dict()
    state["controller.weight"][:], state["controller.bias"][:] = 0, logit(p)
    assert_array_equal(model.load_state_dict(state).decide(X).n_steps_seen, median)


def test_lstm_s_trains_the_same_whatever_its_halt_step():
    first, last = (LstmSClassifier(step, epochs=2, random_state=0).fit(X, y) for step in (1, None))
    assert_equal(first.state_dict(), last.state_dict())
    assert_array_equal(last.set_params(halt_step=1).predict_proba(X), first.predict_proba(X))


def test_lstm_fh_learns_from_its_own_step():
    series = np.random.default_rng(0).normal(size=(200, 4))
    labels = series[:, 2] > 0
    models = [LstmFhClassifier(k, epochs=10, learning_rate=0.01, random_state=0) for k in (2, 3)]
    before, at = (m.score(series, labels) for m in fit_together(models, [(series, labels)] * 2))
    assert before < 0.7 < 0.9 < at


def test_units_do_not_matter():
    raw = X * [1e-6, 1, 1e6, 10, 0.1] + [0, 1000, 0, 80, 37]
    plain, scaled = (EarliestClassifier(epochs=5, random_state=0).fit(s, y) for s in (X, raw))
    assert_allclose(scaled.predict_proba_path(raw), plain.predict_proba_path(X), atol=1e-5)


def test_a_variable_that_was_constant_in_training_is_ignored():
    train = np.where(np.arange(5) == 1, 36.6, X)
    model = EarliestClassifier(epochs=5, random_state=0).fit(train, y)
    assert_array_equal(model.predict_proba_path(X), model.predict_proba_path(train))


def test_values_that_would_overflow_are_refused():
    with pytest.raises(ValueError, match="beyond"):
        EarliestClassifier().fit(X * 1e200, y)


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_random_state_decides_the_weights(seed):
    a, b, c = (
        EarliestClassifier(epochs=1, random_state=seed(n))
        .fit(X, y)
        .state_dict()["embedding.weight"]
        for n in (1, 1, 2)
    )
    assert_array_equal(a, b)
    assert not np.allclose(a, c)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (EarliestClassifier, "lam", -0.1),
        (EarliestClassifier, "lam", np.nan),
        (EarliestClassifier, "lam", "0.1"),
        (EarliestClassifier, "hidden_size", 0),
        (EarliestClassifier, "random_state", -1),
        (LstmFhClassifier, "epochs", 2.5),
        (LstmFhClassifier, "batch_size", True),
        (LstmSClassifier, "learning_rate", 0),
        (LstmSClassifier, "cell", "rnn"),
        (LstmRiskClassifier, "validation_size", 1),
        (LstmRiskClassifier, "weight_decay", -1),
        (EarliestClassifier, "device", "cuda:99"),
        (EarliestClassifier, "device", "gpu"),
        (LstmSClassifier, "penalty", np.inf),
    ],
)
def test_settings_are_checked_in_fit(kind, name, value):
    model = kind(**{name: value})
    with pytest.raises(ValueError, match=f"Expected {name} to be"):
        model.fit(X, y)


def test_the_stored_format():
    state = EarliestClassifier(hidden_size=3, epochs=1, random_state=0).fit(X, y).state_dict()
    assert {name: array.shape for name, array in state.items()} == {
        "classes": (2,),
        "n_timesteps": (),
        "n_variables": (),
        "input.mean": (5,),
        "input.scale": (5,),
        "embedding.weight": (3, 5),
        "embedding.bias": (3,),
        "lstm.input_weight": (12, 3),
        "lstm.recurrent_weight": (12, 3),
        "lstm.bias": (12,),
        "discriminator.weight": (2, 3),
        "discriminator.bias": (2,),
        "controller.weight": (1, 3),
        "controller.bias": (1,),
        "baseline.weight": (1, 3),
        "baseline.bias": (1,),
    }
    for other in (EarliestClassifier(hidden_size=4), LstmSClassifier(hidden_size=3)):
        with pytest.raises(ValueError, match="same class and settings"):
            other.load_state_dict(state)


def test_the_public_names():
    offered = {name for name in vars(earliest_model) if not name.startswith("_")}
    assert sorted(offered - {"reference"}) == [
        "CertifiedStoppingClassifier",
        "ConvolutionClassifier",
        "Decision",
        "EarliestClassifier",
        "LstmFhClassifier",
        "LstmRiskClassifier",
        "LstmSClassifier",
        "OptimalStoppingClassifier",
        "fit_together",
    ]


def test_many_classes_and_many_variables():
    labels = np.arange(600) % 12
    series = np.random.default_rng(0).normal(3 * np.eye(12, 40)[labels, None], size=(600, 4, 40))
    model = EarliestClassifier(0, hidden_size=24, epochs=10, learning_rate=0.01, random_state=0)
    assert model.fit(series[:480], labels[:480]).score(series[480:], labels[480:]) > 0.85


@pytest.mark.parametrize("page", ["earliest.md", "stopping.md"])
def test_the_guides_examples_run(page):
    guide = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", guide, flags=re.DOTALL):
        exec(example, names)
    assert np.mean(names["decision"].labels == names["y"]) > 0.8
