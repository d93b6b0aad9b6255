"""Missing values, novelty, text and plots, in both forms."""

import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from calchas_model import CalchasClassifier

pytestmark = pytest.mark.filterwarnings("error")

RAMP = np.r_[np.full(5, 80.0), np.linspace(84, 100, 5)]


@pytest.fixture(scope="module", params=[None, "auto"])
def form(request):
    return partial(CalchasClassifier, variation=request.param)


def draw(seed, n=200, missing=0.0):
    """A quarter of the cases rise in the first variable."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 4 == 0
    X = np.stack([np.where(y[:, None], RAMP, 80), np.full((n, 10), 37)], axis=2)
    X += rng.normal(size=X.shape) * [2.2, 0.22]
    return np.where(rng.random(X.shape) < missing, np.nan, X), y


@pytest.fixture(scope="module")
def model(form):
    return form().fit(*draw(0))


def test_gaps_do_not_pull_the_curve_towards_the_overall_mean(form):
    model = form().fit(*draw(0, n=600, missing=0.7))
    assert [d.n_series for d in model.disjuncts_] == [450, 150]
    np.testing.assert_allclose(model.disjuncts_[1].mean[:, 0], RAMP, atol=1)
    np.testing.assert_allclose(model.noise_variance_, [2.2**2, 0.22**2], rtol=0.15)


def test_a_missing_value_is_no_evidence(model):
    X, _ = draw(1, n=8)
    X[:, 0] = X[:, 6] = np.nan
    path = model.predict_proba_path(X)
    np.testing.assert_allclose(path[:, 0], [[0.75, 0.25]] * 8)
    np.testing.assert_array_equal(path[:, 6], path[:, 5])


def test_streams_and_single_cases_agree_with_the_path_across_gaps(form):
    X, y = draw(1, missing=0.4)
    X += np.random.default_rng(0).normal(size=(200, 1, 2)) * [3, 0.5]
    model = form().fit(X, y)
    path, stream = model.predict_proba_path(X), model.stream()
    for step in range(10):
        np.testing.assert_allclose(stream.update(X[:, step]).probabilities, path[:, step])
    np.testing.assert_allclose(model.predict_proba_path(X[7:8]), path[7:8])


def test_sparse_binary_constant_and_absent_variables(form):
    def widen(X, y):
        rng = np.random.default_rng(len(y))
        extra = rng.normal(size=(len(y), 10, 6))
        extra[..., 0] = np.nan
        extra[y, :, 1] = np.nan
        extra[..., 2] = extra[..., 2] > 1
        extra[..., 3] = 1
        extra[..., 1:4][rng.random((len(y), 10, 3)) < 0.9] = np.nan
        extra[..., 4] = extra[:, :1, 4]  # never changes within a stay
        extra[:, 1:, 5] = np.nan  # measured on admission only
        return np.dstack([X, extra]), y

    X, y = widen(*draw(0, missing=0.3))
    X[:4] = np.nan
    model, (X_new, y_new) = form().fit(X, y), widen(*draw(1, n=300, missing=0.3))
    X_new[..., 2:4] = 0.5  # now measured in both classes

    assert sum(d.n_series for d in model.disjuncts_) == 200
    assert all(np.isfinite([d.mean, d.sd]).all() for d in model.disjuncts_)
    assert model.score(X_new, y_new) > 0.97


def test_a_class_without_any_values(form):
    X, y = draw(0, n=40)
    X[y] = np.nan
    assert np.isfinite(form().fit(X, y).predict_proba_path(draw(1)[0])).all()


def test_no_values_at_all_are_refused(form):
    with pytest.raises(ValueError, match="only NaN"):
        form().fit(np.full((4, 3), np.nan), [0, 0, 1, 1])


def test_novelty_is_a_tail_probability_that_finds_an_unseen_class(model):
    known, y = draw(1, n=1000, missing=0.3)
    scores = model.novelty(known), model.novelty(known[y, ::-1])
    assert np.mean(scores[0] > 1) == pytest.approx(0.1, abs=0.05)
    assert roc_auc_score(np.repeat([0, 1], [1000, 250]), np.concatenate(scores)) > 0.99
    assert model.novelty(np.full((1, 3, 2), np.nan)) == [0]
    assert np.isfinite(model.novelty(known * 1e300)).all()


def test_the_text_follows_the_curves(form):
    X, y = draw(0, n=2000)
    text = form().fit(X, y).describe(["pulse", "temperature"])
    assert re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.0f}", text).splitlines() == [
        "Class False: 1,500 series in 1 disjunct",
        "  1,500 series",
        "    pulse stays near 80 (SD 2)",
        "    temperature stays near 37 (SD 0)",
        "Class True: 500 series in 1 disjunct",
        "  500 series",
        "    pulse starts at 80, holds until step 5, rises to 100 by step 10 (SD 2)",
        "    temperature stays near 37 (SD 0)",
    ]


def test_the_plot_draws_every_curve_and_keeps_names_as_text(model, tmp_path):
    figure = model.plot(["$\\pulse$", "temperature"])
    figure.savefig(tmp_path / "curves.png", dpi=30)
    assert [ax.get_title() for ax in figure.axes] == ["$\\pulse$", "temperature"]
    for v, ax in enumerate(figure.axes):
        drawn = [line.get_ydata() for line in ax.lines]
        np.testing.assert_array_equal(drawn, [d.mean[:, v] for d in model.disjuncts_])


@pytest.mark.parametrize("names", [["pulse"], "ab"])
def test_names_must_match_the_variables(model, names):
    with pytest.raises(ValueError, match="2 names"):
        model.describe(names)


def test_importing_needs_no_matplotlib():
    code = "import sys, calchas_model; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
