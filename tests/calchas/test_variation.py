"""`variation="auto"`: planted directions are found, and probabilities are the density's."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import multivariate_normal, norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from benchmarks.calchas import vital_signs
from calchas_model import CalchasClassifier, _likelihood
from calchas_model._factors import Sample, infer
from pipelines.reproduction.calchas.waveform import waveforms

pytestmark = pytest.mark.filterwarnings("error")

STEPS = np.linspace(-1, 1, 16)
SHAPES = np.array([3 + 0 * STEPS, 3 * STEPS, 2 * np.where(np.abs(STEPS) < 0.5, 1, -1)])


def fit(X, y):
    return CalchasClassifier(variation="auto").fit(X, y)


def draw(rng, n, mean, directions, noise=0.5):
    varied = np.tensordot(rng.normal(size=(n, len(directions))), directions, 1)
    return mean + varied + noise * rng.normal(size=varied.shape)


def hide(rng, X, fraction):
    return np.where(rng.random(X.shape) < fraction, np.nan, X)


def covariance(directions):
    flat = directions.reshape(len(directions), np.prod(directions.shape[1:]))
    return flat.T @ flat


@pytest.mark.parametrize("missing", [0.0, 0.5])
@pytest.mark.parametrize("counts", [(0, 0), (1, 1), (1, 3), (2, 0)], ids=str)
def test_planted_directions_are_recovered(counts, missing):
    rng = np.random.default_rng(sum(counts))
    means = [0 * STEPS, 4 * STEPS**3]
    X = np.concatenate([draw(rng, 400, m, SHAPES[:k]) for m, k in zip(means, counts, strict=True)])

    model = fit(hide(rng, X, missing), np.repeat([0, 1], 400))

    assert tuple(len(d.directions) for d in model.disjuncts_) == counts
    for disjunct, k, own in zip(model.disjuncts_, counts, np.split(X, 2), strict=True):
        np.testing.assert_allclose(disjunct.mean[:, 0], own.mean(axis=0), atol=0.2)
        np.testing.assert_allclose(covariance(disjunct.directions), covariance(SHAPES[:k]), atol=3)
        np.testing.assert_allclose(disjunct.variance, 0.25, rtol=0.1)


@pytest.mark.parametrize("n_processes", [2, 4])
def test_separate_processes_stay_separate_disjuncts(n_processes):
    rng = np.random.default_rng(n_processes)
    means = np.repeat(rng.normal(0, 5, size=(n_processes + 1, 4)), 4, axis=1)
    X = np.concatenate([draw(rng, 60, mean, SHAPES[:1] / 3) for mean in means])
    model = fit(X, np.repeat([0, 1], [60 * n_processes, 60]))
    assert [(d.n_series, len(d.directions)) for d in model.disjuncts_] == [(60, 1)] * len(means)


def test_classes_that_differ_only_in_how_two_variables_move_together():
    rng = np.random.default_rng(0)
    links = np.einsum("t,cv->ctv", SHAPES[0], [[1, 1], [1, -1]])
    X = np.stack([draw(rng, 300, 0, link[None]) for link in links], axis=1).reshape(600, 16, 2)
    y = np.arange(600) % 2
    model = fit(X[:300], y[:300])
    assert [len(d.directions) for d in model.disjuncts_] == [1, 1]
    assert model.score(X[300:], y[300:]) > 0.93


def test_classes_that_differ_only_in_their_noise():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X = rng.normal(size=(600, 16)) * (1 + y[:, None])
    assert fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9


def test_probabilities_are_the_density_of_the_reported_disjuncts(monkeypatch):
    monkeypatch.setattr(_likelihood, "_KNEE_SD", 100)
    rng = np.random.default_rng(0)
    directions = np.stack([np.c_[SHAPES[0], SHAPES[1]], np.c_[SHAPES[2], SHAPES[0]]])
    X = np.concatenate([draw(rng, 200, 0, directions), draw(rng, 100, 0.2, directions)])
    X = hide(rng, X, 0.3)
    model = fit(X, np.repeat([0, 1], [200, 100]))

    X = X[1::50]
    path = model.predict_proba_path(X)

    for case, step in np.ndindex(6, 16):
        values = X[case].ravel()
        seen = np.flatnonzero(~np.isnan(values[: 2 * step + 2]))
        joint = np.array([float(d.n_series) for d in model.disjuncts_])
        for i, d in enumerate(model.disjuncts_ if len(seen) else []):
            full = covariance(d.directions) + np.diag(d.variance.ravel())
            density = multivariate_normal(d.mean.ravel()[seen], full[np.ix_(seen, seen)])
            joint[i] *= density.pdf(values[seen])
        np.testing.assert_allclose(path[case, step], joint / joint.sum(), rtol=1e-7)


def test_training_uses_the_density_of_the_values_that_are_there():
    rng = np.random.default_rng(0)
    X, noise = hide(rng, draw(rng, 5, 1, SHAPES), 0.4), np.linspace(0.2, 1, 16)
    full = covariance(SHAPES) + np.diag(noise)
    nats = sum(
        multivariate_normal(np.ones(seen.sum()), full[np.ix_(seen, seen)]).logpdf(row[seen])
        for row, seen in zip(X, ~np.isnan(X), strict=True)
    )
    assert infer(Sample.of(X), np.ones(16), SHAPES.T, noise).bits == pytest.approx(
        -nats / np.log(2)
    )


@pytest.mark.parametrize(("estimate", "error"), [(0.3, 0.05), (-1.8, 0.3), (4, 1), (-20, 30)])
def test_the_even_score_matches_integration(estimate, error):
    end, variance = np.sqrt(3), error**2 / (1 + error**2)
    even = quad(norm(estimate, error).pdf, -end, end, points=[0.3])[0] / (2 * end)
    expected = np.log(0.05 + 0.95 * even / norm.pdf(estimate, scale=np.hypot(1, error)))
    actual = _likelihood.log_even_ratio(np.array(estimate * (1 - variance)), np.array(variance))
    assert actual == pytest.approx(expected, abs=1e-7)


def test_only_the_class_with_a_uniform_score_is_scored_as_even():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    scores = np.where(y, rng.uniform(-2, 2, 600), rng.normal(size=600))
    model = fit(scores[:, None] * SHAPES[y] + rng.normal(size=(600, 16)), y)
    assert model.state_dict()["processes.is_even"].tolist() == [[False], [True]]
    assert np.isfinite(model.predict_proba_path(SHAPES * 1e300)).all()


def test_baselines_are_absorbed_and_probabilities_calibrated():
    rng = np.random.default_rng(10)
    train, (X, y) = vital_signs(1000, rng), vital_signs(4000, rng)
    model = fit(*train)
    risk = model.predict_proba(X)[:, 1]

    assert len(model.disjuncts_) == 2
    assert log_loss(y, risk) < log_loss(y, CalchasClassifier().fit(*train).predict_proba(X)) - 0.1
    slope = LogisticRegression(C=1e6).fit(np.log(risk / (1 - risk))[:, None], y).coef_
    assert slope == pytest.approx(1, abs=0.25)


def test_one_mistyped_reading_does_not_make_a_call_certain():
    rng = np.random.default_rng(10)
    model, (X, _) = fit(*vital_signs(600, rng)), vital_signs(50, rng)
    X[:, -1, 0] *= 100
    assert model.predict_proba(X).max() < 0.99


@pytest.mark.parametrize(("variance", "least"), [(0, 0.99), (1, 0.845), (8, 0.64)])
def test_waveform(variance, least):
    rng = np.random.default_rng(11)
    train, test = waveforms(300, rng, variance), waveforms(5000, rng, variance)
    assert fit(*train).score(*test) > least
