"""scikit-learn's own checks, and the conventions that they leave out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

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

BRIEF = {"epochs": 6, "learning_rate": 0.05, "random_state": 0}
SMALL = ConvolutionClassifier(n_kernels=20, n_checkpoints=3, random_state=0)
MODELS = [
    EarliestClassifier(lam=0, **BRIEF),
    LstmFhClassifier(**BRIEF),
    LstmSClassifier(**BRIEF),
    LstmRiskClassifier(**BRIEF),
    SMALL,
    OptimalStoppingClassifier(SMALL, time_cost=0.01, random_state=0),
    CertifiedStoppingClassifier(SMALL, random_state=0),
    CalchasClassifier(),
]
CANNOT_APPLY = {
    "check_n_features_in_after_fitting": "fewer columns are a series's first steps, and no error",
    "check_dtype_object": "it asks for NumPy's message, which would quote a patient's value",
}


@parametrize_with_checks(MODELS, expected_failed_checks=lambda model: CANNOT_APPLY)
def test_the_standard_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Without it, one check skips itself.
    check(estimator)


y = np.arange(40) % 2
X = np.random.default_rng(0).normal(size=(40, 6)) + y[:, None]


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param)


def test_a_data_frames_columns_must_keep_their_order_even_in_a_stored_model(model):
    frame = pd.DataFrame(X, columns=list("abcdef")).astype("Float64")
    model = clone(model).load_state_dict(model.fit(frame, y).state_dict())
    assert (model.feature_names_in_.tolist(), model.n_features_in_) == (list("abcdef"), 6)
    assert_allclose(model.predict_proba(frame[list("abc")]), model.predict_proba(X[:, :3]))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("bacdef")])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_a_list_of_series_and_nan_after_their_ends_are_the_same(model):
    lengths = np.resize([6, 3, 4], len(X))
    ragged = [case[:n] for case, n in zip(X, lengths, strict=True)]
    padded = np.where(np.arange(6) < lengths[:, None], X, np.nan)
    one, other = (clone(model).fit(each, y).decide(each) for each in (ragged, padded))
    assert_allclose(one.probabilities, other.probabilities)
    assert_array_equal(one.n_steps_seen, other.n_steps_seen)


def test_without_a_seed_numpys_global_one_decides():
    def fitted(seed):
        np.random.seed(seed)  # noqa: NPY002
        return clone(SMALL).set_params(random_state=None).fit(X, y).predict_proba(X).tolist()

    assert fitted(1) == fitted(1) != fitted(2)


def test_the_default_estimator_suits_the_data_and_takes_settings():
    few = OptimalStoppingClassifier(random_state=0).fit(X, y)
    assert [type(each) for each in few.estimators_] == [ConvolutionClassifier]
    stored = OptimalStoppingClassifier().load_state_dict(few.state_dict())
    assert_array_equal(stored.decide(X).n_steps_seen, few.decide(X).n_steps_seen)
    many = OptimalStoppingClassifier(n_folds=2).fit(np.tile(X, (5, 1)), np.tile(y, 5))
    assert {type(each) for each in many.estimators_} == {LstmRiskClassifier}
    assert OptimalStoppingClassifier().set_params(estimator__epochs=3).estimator.epochs == 3


def test_a_plain_classifier_is_adapted():
    model = OptimalStoppingClassifier(LogisticRegression(), 0.3, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.7
    assert model.decide(X).n_steps_seen.mean() < 5
    assert_allclose(model.predict_proba_path(X[:, :2]), model.predict_proba_path(X)[:, :2])


def test_left_out_scores_do_not_flatter_noise():
    noise = np.random.default_rng(1).normal(size=(60, 50))
    model = OptimalStoppingClassifier(time_cost=0.3, random_state=0).fit(noise, np.arange(60) % 2)
    assert model.decide(noise).n_steps_seen.mean() < 15
