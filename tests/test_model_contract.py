"""What every model promises, whichever library it is from."""

import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load, save
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.utils import get_tags

from calchas_model import CalchasClassifier
from earliest_model import (
    CertifiedStoppingClassifier,
    ConvolutionClassifier,
    EarliestClassifier,
    LstmFhClassifier,
    LstmRiskClassifier,
    LstmSClassifier,
    OptimalStoppingClassifier,
)

pytestmark = pytest.mark.filterwarnings("error")

N_STEPS = 6
BRIEF = {"epochs": 8, "learning_rate": 0.02, "random_state": 0}
FIXED_STEP = [
    LstmFhClassifier(halt_step=4, **BRIEF),
    LstmSClassifier(halt_step=4, **BRIEF),
    LstmRiskClassifier(halt_step=4, cell="gru", **BRIEF),
    CalchasClassifier(halt_step=4, random_state=0),
    CalchasClassifier(halt_step=4, variation="auto"),
]
MODELS = [
    *FIXED_STEP,
    EarliestClassifier(lam=0.03, **BRIEF),
    OptimalStoppingClassifier(LstmRiskClassifier(**BRIEF), n_folds=2, random_state=0),
    CertifiedStoppingClassifier(LstmRiskClassifier(**BRIEF), max_loss=0.15, random_state=0),
    OptimalStoppingClassifier(CalchasClassifier(), n_folds=2, random_state=0),
    ConvolutionClassifier(n_kernels=60, n_checkpoints=4, random_state=0),
    OptimalStoppingClassifier(ConvolutionClassifier(n_kernels=30, n_checkpoints=4), random_state=0),
]


def make_data(n_classes=2, n_cases=90, seed=0):
    """Three variables in clinical units. The first rises with time and with the class."""
    y = np.arange(n_cases) % n_classes
    X = np.random.default_rng(seed).normal(size=(n_cases, N_STEPS, 3))
    X[:, :, 0] += y[:, None] * np.linspace(2.5, 5, N_STEPS)
    return X * [10, 0.5, 2] + [80, 37, 96], y


X, y = make_data()
X_new, y_new = make_data(n_cases=60, seed=1)


def assert_same_decision(actual, expected):
    assert_array_equal(actual.labels, expected.labels)
    assert_array_equal(actual.n_steps_seen, expected.n_steps_seen)
    assert_array_equal(actual.halted, expected.halted)
    assert_allclose(actual.probabilities, expected.probabilities, atol=1e-9)


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: type(model).__name__)
def template(request):
    return request.param


@pytest.fixture
def model(template):
    return clone(template)


@pytest.fixture(scope="module")
def fitted(template):
    return clone(template).fit(X, y)


@pytest.fixture(scope="module")
def univariate(template):
    return clone(template).fit(X[:, :, 0], y)


class TestLearning:
    def test_learns_from_raw_units(self, fitted):
        assert fitted.score(X_new, y_new) > 0.85

    @pytest.mark.parametrize(
        "names",
        [
            np.array(["stable", "died", "septic"]),
            np.array(["stable", "died", "septic"], dtype=object),
            np.array([7, -1, 3]),
            np.array([True, False]),
        ],
        ids=["text", "objects", "integers", "booleans"],
    )
    def test_any_labels(self, model, names):
        series, index = make_data(len(names))
        model.fit(series, names[index])
        assert_array_equal(model.classes_, np.sort(names))
        assert model.score(series, names[index]) > 0.8
        restored = clone(model).load_state_dict(model.state_dict())
        assert_array_equal(restored.predict(series), model.predict(series))

    def test_a_constant_variable_does_no_harm(self, model):
        train, new = X.copy(), X_new.copy()
        train[:, :, 1] = new[:, :, 1] = 36.6
        assert model.fit(train, y).score(new, y_new) > 0.85

    def test_two_axes_mean_one_variable(self, model, univariate):
        model.fit(X[:, :, :1], y)
        assert_same_decision(model.decide(X_new[:, :, 0]), univariate.decide(X_new[:, :, :1]))

    def test_series_of_one_step(self, model):
        if "halt_step" in model.get_params():
            model.set_params(halt_step=None)
        decision = model.fit(X[:, -1:], y).decide(X_new[:, -1:])
        assert decision.halted.all()
        assert np.mean(decision.labels == y_new) > 0.85

    def test_refitting_forgets_the_first_fit(self, model, fitted):
        model.fit(*make_data(n_classes=3, seed=2)).fit(X, y)
        assert_array_equal(model.predict_proba_path(X_new), fitted.predict_proba_path(X_new))

    def test_read_only_memmaps(self, model, fitted, tmp_path):
        np.save(tmp_path / "X.npy", X)
        np.save(tmp_path / "y.npy", y)
        series, labels = (np.load(tmp_path / name, mmap_mode="r") for name in ("X.npy", "y.npy"))
        assert_same_decision(model.fit(series, labels).decide(series), fitted.decide(X))


class TestDecisions:
    def test_the_decision_is_the_path_at_the_halting_step(self, fitted):
        decision, path = fitted.decide(X_new), fitted.predict_proba_path(X_new)
        assert path.shape == (len(X_new), N_STEPS, 2)
        assert_allclose(path.sum(axis=2), 1)
        assert decision.halted.dtype == bool
        assert decision.halted.all()
        assert set(decision.n_steps_seen) <= set(range(1, N_STEPS + 1))
        assert_allclose(decision.probabilities, path[range(len(path)), decision.n_steps_seen - 1])
        assert_array_equal(decision.labels, fitted.classes_[decision.probabilities.argmax(axis=1)])
        assert_array_equal(fitted.predict(X_new), decision.labels)
        assert_array_equal(fitted.predict_proba(X_new), decision.probabilities)

    def test_decisions_are_frozen(self, fitted):
        with pytest.raises(dataclasses.FrozenInstanceError):
            fitted.decide(X_new).labels = None

    @pytest.mark.parametrize("k", [1, 2, 4, 5])
    def test_a_prefix_knows_nothing_of_what_follows(self, fitted, k):
        path = fitted.predict_proba_path(X_new)
        assert_allclose(fitted.predict_proba_path(X_new[:, :k]), path[:, :k], atol=1e-9)
        final, early = fitted.decide(X_new), fitted.decide(X_new[:, :k])
        assert_array_equal(early.halted, final.n_steps_seen <= k)
        assert_array_equal(early.n_steps_seen, np.minimum(final.n_steps_seen, k))
        assert_allclose(early.probabilities, path[range(len(path)), early.n_steps_seen - 1])

    def test_a_case_does_not_depend_on_the_others(self, fitted):
        alone, together = fitted.decide(X_new[7:8]), fitted.decide(X_new)
        assert alone.n_steps_seen[0] == together.n_steps_seen[7]
        assert_allclose(alone.probabilities[0], together.probabilities[7], atol=1e-9)

    def test_values_far_outside_the_training_range(self, fitted):
        assert_allclose(fitted.predict_proba_path(X_new * 1e9).sum(axis=2), 1)


class TestStreams:
    @pytest.mark.parametrize("ends", [(1, 2, 3, 4, 5, 6), (2, 5, 6), (6,)])
    def test_agrees_with_decide(self, fitted, ends):
        stream = fitted.stream()
        # Compared afterwards, so that an update which alters an earlier decision is caught.
        decisions = [stream.update(steps) for steps in np.split(X_new, ends[:-1], axis=1)]
        for end, decision in zip(ends, decisions, strict=True):
            assert_same_decision(decision, fitted.decide(X_new[:, :end]))

    def test_two_axes_are_one_step_of_several_variables(self, fitted):
        assert_same_decision(fitted.stream().update(X_new[:, 0]), fitted.decide(X_new[:, :1]))

    def test_one_variable_needs_no_axis(self, univariate):
        series, stream = X_new[:, :, 0], univariate.stream()
        assert_same_decision(stream.update(series[:, 0]), univariate.decide(series[:, :1]))
        assert_same_decision(stream.update(series[:, 1:2]), univariate.decide(series[:, :2]))
        assert_same_decision(stream.update(series[:, 2:5]), univariate.decide(series[:, :5]))

    def test_holds_all_its_state(self, model, fitted):
        stream = model.fit(X, y).stream()
        stream.update(X_new[:, :1])
        model.stream().update(X[:, :3])
        model.fit(X, 1 - y)
        stream = pickle.loads(pickle.dumps(stream))
        assert_same_decision(stream.update(X_new[:, 1:]), fitted.decide(X_new))

    def test_a_refused_update_changes_nothing(self, fitted):
        stream = fitted.stream()
        stream.update(X_new[:, :1])
        for steps, message in [
            (X_new[:5, 1], "cases"),
            (X_new, "timesteps"),
            (X_new[:, 1, :2], "variables"),
            (X_new[:, 1] * np.inf, "finite"),
        ]:
            with pytest.raises(ValueError, match=message):
                stream.update(steps)
        assert_same_decision(stream.update(X_new[:, 1:]), fitted.decide(X_new))


class TestScikitLearn:
    def test_fit_returns_self_and_keeps_the_arguments(self, model, template):
        assert is_classifier(model)
        assert model.fit(X.tolist(), y.tolist()) is model
        assert repr(model.get_params()) == repr(template.get_params())

    def test_the_public_attributes(self, fitted):
        shared = {"classes_", "n_timesteps_", "n_variables_"}
        own = {"estimators_", "disjuncts_", "noise_variance_"}
        public = {name for name in vars(fitted) if not name.startswith("_")}
        assert public - fitted.get_params().keys() - own == shared

    def test_pickle(self, fitted):
        assert_same_decision(pickle.loads(pickle.dumps(fitted)).decide(X_new), fitted.decide(X_new))

    @pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
    def test_cross_val_score(self, model, scoring):
        assert cross_val_score(model, X, y, cv=2, scoring=scoring).mean() > 0.8

    def test_a_clone_is_not_fitted(self, fitted):
        blank = clone(fitted)
        for method in (blank.decide, blank.predict, blank.predict_proba, blank.predict_proba_path):
            with pytest.raises(NotFittedError):
                method(X)
        for method in (blank.stream, blank.state_dict):
            with pytest.raises(NotFittedError):
                method()


class TestStoredState:
    def test_round_trip_through_safetensors(self, fitted):
        state = fitted.state_dict()
        assert all(type(a) is np.ndarray and a.flags.c_contiguous for a in state.values())
        restored = type(fitted)(**fitted.get_params(deep=False)).load_state_dict(load(save(state)))
        assert_same_decision(restored.decide(X_new), fitted.decide(X_new))
        assert_array_equal(restored.predict_proba_path(X_new), fitted.predict_proba_path(X_new))

    def test_shares_no_memory_with_a_model(self, model, fitted):
        expected = fitted.decide(X_new)
        state = fitted.state_dict()
        model.load_state_dict(state)
        for array in state.values():
            array[...] = 0
        assert_same_decision(fitted.decide(X_new), expected)
        assert_same_decision(model.decide(X_new), expected)

    def test_an_incomplete_state_is_refused(self, model, fitted):
        state = fitted.state_dict()
        del state["classes"]
        with pytest.raises(ValueError, match="classes"):
            model.load_state_dict(state)


def with_one(value):
    series = np.full(X.shape, 123.456).astype(type(value) if isinstance(value, float) else object)
    series[3, 2, 1] = value
    return series


class TestBadInput:
    @pytest.mark.parametrize(
        ("series", "labels", "message"),
        [
            (X[:, 0, 0], y, r"\(90,\)"),
            (X[..., None], y, r"\(90, 6, 3, 1\)"),
            (X[:0], y[:0], r"\(0, 6, 3\)"),
            (X, y[:-1], "89"),
            (X, np.zeros_like(y), "classes"),
        ],
        ids=["one axis", "four axes", "empty", "too few labels", "one class"],
    )
    def test_fit(self, model, series, labels, message):
        with pytest.raises(ValueError, match=message):
            model.fit(series, labels)

    @pytest.mark.parametrize(
        "labels",
        [np.where(y, 1, np.nan), ["died", "stable", np.nan] * 30, np.ma.masked_equal(y, 0)],
        ids=["NaN", "NaN in a list of text", "masked"],
    )
    def test_a_missing_label_is_not_a_class(self, model, labels):
        with pytest.raises(ValueError, match="label"):
            model.fit(X, labels)

    @pytest.mark.parametrize(
        ("series", "message"),
        [(X[:, :, :2], "variables"), (X[0], "variables"), (np.tile(X, (1, 2, 1)), "timesteps")],
        ids=["a variable short", "no case axis", "too long"],
    )
    def test_predict(self, fitted, series, message):
        for method in (fitted.decide, fitted.predict_proba_path):
            with pytest.raises(ValueError, match=message):
                method(series)

    @pytest.mark.parametrize("value", [np.inf, "123.456 bpm"])
    def test_bad_values_are_refused_and_not_quoted(self, model, fitted, value):
        for call in (lambda series: model.fit(series, y), fitted.decide, fitted.stream().update):
            with pytest.raises(ValueError, match=r"finite|number") as caught:
                call(with_one(value))
            error = caught.value
            assert "123.4" not in str(error)
            assert error.__cause__ is None
            assert error.__context__ is None or error.__suppress_context__

    @pytest.mark.parametrize("form", ["NaN", "masked", "a list of masked"])
    def test_a_gap_is_read_as_missing_only_if_the_tags_say_so(self, fitted, form):
        masked = np.ma.array(X_new)
        masked[:, 1, 0] = np.ma.masked
        gaps = masked.filled(np.nan)
        series = {"NaN": gaps, "masked": masked, "a list of masked": list(masked)}[form]
        if get_tags(fitted).input_tags.allow_nan:
            path = fitted.predict_proba_path(series)
            assert_allclose(path.sum(axis=2), 1)
            assert_array_equal(path, fitted.predict_proba_path(gaps))
        else:
            with pytest.raises(ValueError, match="finite"):
                fitted.decide(series)


@pytest.mark.parametrize("template", FIXED_STEP, ids=lambda m: type(m).__name__, scope="module")
class TestFixedHalting:
    @pytest.mark.parametrize(("halt_step", "expected"), [(1, 1), (4, 4), (None, N_STEPS)])
    def test_halts_at_halt_step(self, model, halt_step, expected):
        decision = model.set_params(halt_step=halt_step).fit(X, y).decide(X_new)
        assert_array_equal(decision.n_steps_seen, expected)

    @pytest.mark.parametrize("halt_step", [0, N_STEPS + 1, 2.5])
    def test_halt_step_is_checked_in_fit(self, model, halt_step):
        model.set_params(halt_step=halt_step)
        with pytest.raises(ValueError, match="halt_step"):
            model.fit(X, y)
