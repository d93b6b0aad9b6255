from functools import partial

import numpy as np
import pytest
from scipy.stats import chi2

from calchas_model import CalchasClassifier

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def data():
    """Three unequal classes in two variables; the first has two processes."""
    rng = np.random.default_rng(0)
    process = np.repeat(np.arange(4), [20, 25, 15, 30])
    curves = rng.normal(0, 1.5, size=(4, 8, 2)).cumsum(axis=1)
    return curves[process] + rng.normal(size=(90, 8, 2)), np.array([0, 0, 1, 2])[process]


@pytest.fixture(scope="module", params=[None, "auto"])
def form(request):
    return partial(CalchasClassifier, variation=request.param)


@pytest.fixture(scope="module")
def model(form, data):
    return form().fit(*data)


def pieces(model):
    return [(d.label, d.n_series, d.breakpoints, d.degrees) for d in model.disjuncts_]


def test_probabilities_are_the_papers_formula_on_the_reported_disjuncts(data):
    X, y = data
    X = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)
    model = CalchasClassifier().fit(X, y)
    assert len(model.disjuncts_) > 3
    expected = np.zeros((9, 8, 3))
    for case, series in enumerate(X[::10]):
        for seen in range(1, 9):
            for d in model.disjuncts_:
                terms = ((series - d.mean) ** 2 / d.variance)[:seen]
                terms = terms[~np.isnan(terms)]
                joint = chi2.sf(terms.sum(), max(1, len(terms))) * np.mean(y == d.label)
                expected[case, seen - 1, d.label] = max(expected[case, seen - 1, d.label], joint)
    expected /= expected.sum(axis=2, keepdims=True)
    np.testing.assert_allclose(model.predict_proba_path(X[::10]), expected, rtol=1e-8)


@pytest.mark.parametrize(("variation", "noise_variance"), [(None, None), (None, 1), ("auto", None)])
@pytest.mark.parametrize(
    ("scale", "offset"), [([1e-120, 1e120], [0, 0]), ([-3, 0.01], [1e6, -40])], ids=str
)
def test_units_change_nothing_but_the_units(data, scale, offset, variation, noise_variance):
    X, y = data
    plain = CalchasClassifier(variation=variation, noise_variance=noise_variance).fit(X, y)
    moved = CalchasClassifier(
        variation=variation, noise_variance=noise_variance and np.square(scale)
    )
    moved.fit(X * scale + offset, y)

    assert pieces(moved) == pieces(plain)
    for new, old in zip(moved.disjuncts_, plain.disjuncts_, strict=True):
        np.testing.assert_allclose((new.mean - offset) / scale, old.mean, atol=1e-6)
        np.testing.assert_allclose(new.variance / np.square(scale), old.variance, rtol=1e-6)
    np.testing.assert_allclose(
        moved.predict_proba_path(X * scale + offset), plain.predict_proba_path(X), atol=1e-6
    )


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_scales_whose_squares_do_not_fit_a_float(form, data, model, scale):
    X, y = data
    scaled = form().fit(X * scale, y)
    np.testing.assert_allclose(scaled.predict_proba(X * scale), model.predict_proba(X), atol=1e-9)
    assert all(np.all(np.isfinite(d.variance) & (d.variance > 0)) for d in scaled.disjuncts_)


def test_the_nearer_class_wins_far_out_in_the_tail(form):
    X, y = np.repeat([[0.0] * 6, [1.0] * 6], 5, axis=0), np.repeat([0, 1], 5)
    model = form().fit(X, y)
    assert model.predict(np.outer([-50, 0.49, 0.51, 50], np.ones(6))).tolist() == [0, 0, 1, 1]
    assert np.isfinite(model.predict_proba_path(np.full((1, 6), 1e308))).all()


@pytest.mark.parametrize("value", [0.0, 36.6])
def test_identical_series_give_the_class_frequencies(form, value):
    model = form().fit(np.full((8, 5), value), [0] * 6 + [1] * 2)
    assert pieces(model) == [(0, 6, ((),), ((0,),)), (1, 2, ((),), ((0,),))]
    np.testing.assert_allclose(model.disjuncts_[0].mean, value)
    np.testing.assert_allclose(model.predict_proba(np.eye(5)), [[0.75, 0.25]] * 5)


def test_a_variable_that_never_varied_is_ignored(form, data, model):
    X, y = data
    padded = form().fit(np.dstack([X, np.full((90, 8), 7.0)]), y)
    probabilities = padded.predict_proba_path(np.dstack([X, X[:, :, 0]]))
    np.testing.assert_allclose(probabilities, model.predict_proba_path(X), atol=1e-9)


@pytest.mark.parametrize("X", [[[1, 2, 3], [3, 2, 1]], [[0], [1]]], ids=str)
def test_one_series_in_each_class(form, X):
    model = form().fit(X, ["a", "b"])
    assert model.predict(np.add(X, 0.1)).tolist() == ["a", "b"]


@pytest.mark.parametrize("n_each", [2, 4, 5, 8])
def test_a_few_constant_series_in_each_class(form, n_each):
    X, y = (
        np.repeat([[0.0] * 4, [1.0] * 4, [3.0] * 4], n_each, axis=0),
        np.repeat([0, 1, 2], n_each),
    )
    assert form().fit(X, y).score(X + 0.05, y) == 1


def test_one_series_in_one_class(form, data):
    X, y = (array[:61] for array in data)
    model = form().fit(X, y)
    assert model.disjuncts_[-1].n_series == 1
    assert model.score(*data) > 0.95


def test_as_many_series_as_values_are_not_taken_for_distances(form):
    y = np.arange(18) % 3
    X = np.outer(y - 1, np.ones(6))  # the middle class is a square of zeros
    assert form().fit(X, y).score(X, y) == 1


def test_one_timestep(form):
    y = np.arange(60) % 2
    X = 8 * y[:, None] + np.random.default_rng(0).normal(size=(60, 1))
    assert form().fit(X[:40], y[:40]).score(X[40:], y[40:]) == 1


def test_constant_series_at_different_levels(form):
    y = np.arange(80) % 2
    X = np.outer(6 * y + np.random.default_rng(0).normal(size=80), np.ones(7))
    assert form().fit(X[:50], y[:50]).score(X[50:], y[50:]) == 1


def test_a_given_noise_of_zero_keeps_every_distinct_series(data):
    X, y = (array[::9] for array in data)
    model = CalchasClassifier(noise_variance=0).fit(X, y)
    assert [d.n_series for d in model.disjuncts_] == [1] * 10
    assert model.score(X, y) == 1


def test_max_degree_limits_the_pieces(form, data, model):
    def highest(model):
        return max(max(degrees) for d in model.disjuncts_ for degrees in d.degrees)

    assert highest(form(max_degree=0).fit(*data)) == 0 < highest(model)


@pytest.mark.parametrize(
    "setting",
    [
        {"variation": True},
        {"noise_variance": 1, "variation": "auto"},
        {"max_degree": -1},
        {"max_degree": 1.5},
        {"significance": 0},
        {"significance": "low"},
        {"noise_variance": -1},
        {"noise_variance": np.nan},
        {"noise_variance": [1, 2, 3]},
        {"noise_variance": "auto"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(data, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        CalchasClassifier(**setting).fit(*data)


def test_the_stored_format_still_loads():
    state = {
        "classes": np.array([3, 7]),
        "scaling.offset": np.array([100.0]),
        "scaling.scale": np.array([10.0]),
        "scaling.varies": np.array([True]),
        "noise_variance": np.array([0.25]),
        "processes.owner": np.array([0, 1]),
        "processes.n_series": np.array([5, 5]),
        "processes.mean": np.array([[0.0, 0, 0], [0, 1, 5]])[:, :, None],
        "processes.variance": np.full((2, 3, 1), 0.25),
        "processes.piece_degree": np.array([[0, -1, -1], [1, -1, 0]])[:, :, None],
        "processes.directions": np.full((2, 3, 1, 1), 0.5),
        "processes.group": np.array([0]),
        "processes.power": np.array([1.0]),
        "processes.is_even": np.array([[False], [True]]),
    }
    model = CalchasClassifier().load_state_dict(state)

    assert pieces(model) == [(3, 5, ((),), ((0,),)), (7, 5, ((2,),), ((1, 0),))]
    assert model.predict([[100, 100, 100], [100, 110, 150]]).tolist() == [3, 7]
    assert model.disjuncts_[0].directions.tolist() == [[[5], [5], [5]]]
    assert model.state_dict().keys() == state.keys()
    with pytest.raises(ValueError, match=r"processes\.variance"):
        model.load_state_dict(state | {"processes.variance": np.ones((2, 4, 1))})
