"""A list of series of any lengths, in every model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from benchmarks.stopping import GIVEN
from earliest_model import (
    CertifiedStoppingClassifier,
    EarliestClassifier,
    LstmFhClassifier,
    LstmRiskClassifier,
    LstmSClassifier,
    OptimalStoppingClassifier,
    _data,
)

pytestmark = pytest.mark.filterwarnings("error")

BRIEF = {"epochs": 6, "learning_rate": 0.03, "random_state": 0}
MODELS = [
    EarliestClassifier(**BRIEF),
    LstmFhClassifier(4, **BRIEF),
    LstmSClassifier(cell="gru", **BRIEF),
    OptimalStoppingClassifier(LstmRiskClassifier(**BRIEF), n_folds=2, random_state=0),
    CertifiedStoppingClassifier(LstmRiskClassifier(**BRIEF), random_state=0),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)

rng = np.random.default_rng(0)
y = np.arange(120) % 3
# One series is longer than all others, so a fold could lack it.
X = [
    rng.normal(4 * np.eye(3)[c], size=(n, 3))
    for n, c in zip([7, *rng.integers(1, 6, 119)], y, strict=True)
]


@every_model
def test_each_series_is_decided_as_if_alone(model):
    fitted = clone(model).fit(X, y)
    assert fitted.n_timesteps_ == 7
    assert fitted.score(X, y) > 0.9
    decision, path = fitted.decide(X), fitted.predict_proba_path(X)
    for case, series in enumerate(X[:10]):
        alone = fitted.decide(series[np.newaxis])
        for name, values in vars(alone).items():
            assert_allclose(getattr(decision, name)[case], values[0], atol=1e-9)
        held = path[case, len(series) - 1 :]
        assert_allclose(held - fitted.predict_proba_path([series])[0, -1], 0, atol=1e-9)


@every_model
def test_the_padding_is_never_learnt_from(model, monkeypatch):
    expected, pad = clone(model).fit(X, y).state_dict(), _data._pad

    def pad_otherwise(*arguments):
        values, lengths = pad(*arguments)
        values[np.arange(values.shape[1]) >= lengths[:, None]] = 9
        return values, lengths

    monkeypatch.setattr(_data, "_pad", pad_otherwise)
    assert_equal(clone(model).fit(X, y).state_dict(), expected)


def test_a_series_that_has_ended_adds_no_cost_of_waiting():
    """Waiting pays for the tenth of series that go on, and would not if all had to."""
    labels = np.arange(400) % 2
    paths = [np.array([[0.5, 0.5], np.eye(2)[c]])[: 1 + (i < 40)] for i, c in enumerate(labels)]
    model = OptimalStoppingClassifier(GIVEN, time_cost=0.5).fit(paths, labels)
    assert_array_equal(model.decide(paths[:40]).n_steps_seen, 2)


def test_lists_of_one_variable_and_cross_validation():
    series = [case[:3, 0] for case in X]
    assert cross_val_score(MODELS[0], series, y == 0, cv=2).mean() > 0.9


@pytest.mark.parametrize("odd", [np.ones((0, 3)), np.ones((4, 2)), np.ones(4), 1.0])
def test_a_series_of_another_shape_is_refused(odd):
    with pytest.raises(ValueError, match="same variables"):
        EarliestClassifier().fit([odd, *X[1:]], y)


def test_a_stream_refuses_updates_of_unequal_length():
    with pytest.raises(ValueError, match="unequal length"):
        clone(MODELS[0]).fit(X, y).stream().update(X)
