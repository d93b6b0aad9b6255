import itertools

import numpy as np
import pytest
from scipy.stats import invgamma, norm

from calchas_model._coding import signed_bits
from calchas_model._piecewise import CurveFitter, Moments, cheapest_cover, overlay
from calchas_model._polynomial import VARIANCE_PRIOR_WEIGHT, Regression, encode_polynomials


def every_cover(n_timesteps):
    for n_cuts in range(n_timesteps):
        for cuts in itertools.combinations(range(1, n_timesteps), n_cuts):
            yield list(itertools.pairwise([0, *cuts, n_timesteps]))


def noisy_walk(seed, n_series, n_timesteps):
    rng = np.random.default_rng(seed)
    return rng.normal(size=n_timesteps).cumsum() + rng.normal(0, 0.5, (n_series, n_timesteps))


def fit_curve(series, expected):
    moments = Moments.of(series[:, :, None])
    return CurveFitter(series.shape[1], 3).fit(moments, np.array([expected]))


def regress_whole(series):
    n_timesteps, moments = series.shape[1], Moments.of(series[:, :, None])
    return CurveFitter(n_timesteps, 3).least_squares(
        moments, np.array([0]), np.array([n_timesteps])
    )


@pytest.mark.parametrize("n_timesteps", [1, 2, 5, 9])
def test_dynamic_programme_matches_brute_force(n_timesteps):
    costs = np.random.default_rng(n_timesteps).normal(size=(n_timesteps, n_timesteps + 1, 10))
    starts, stops = cheapest_cover(costs)
    for v, cost in enumerate(costs.transpose(2, 0, 1)):
        best = min(every_cover(n_timesteps), key=lambda cover: sum(cost[piece] for piece in cover))
        assert sorted(set(zip(starts[:, v], stops[:, v], strict=True))) == best


@pytest.mark.parametrize("seed", range(4))
def test_fitted_curve_has_the_shortest_message_of_all_covers(seed):
    series = noisy_walk(seed, 30, 8)
    bits = {}
    for start, stop in itertools.combinations(range(9), 2):
        piece = encode_polynomials(regress_whole(series[:, start:stop]), np.array([0.25]))
        # Alone, a short piece has fewer degrees to choose from, and so names its own more cheaply.
        naming = np.log2(4 / min(4, stop - start))
        bits[start, stop] = piece.model_bits[0] + piece.data_bits[0] + naming + np.log2(8)

    curve = fit_curve(series, 0.25)

    shortest = min(sum(bits[piece] for piece in cover) for cover in every_cover(8))
    assert curve.model_bits + curve.data_bits == pytest.approx(shortest)


@pytest.mark.parametrize("missing", [0.0, 0.6])
def test_sufficient_statistics_match_regression_on_every_point(missing):
    series = noisy_walk(0, 4, 9)
    series[np.random.default_rng(0).random(series.shape) < missing] = np.nan
    starts, stops = np.triu_indices(10, 1)
    fit = CurveFitter(9, 3).least_squares(Moments.of(series[:, :, None]), starts, stops)
    for i, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        rows, steps = np.nonzero(~np.isnan(series[:, start:stop]))
        values = series[rows, start + steps]
        assert fit.usable[:, i].sum() == min(4, len(set(steps)))
        for degree in np.flatnonzero(fit.usable[:, i]):
            slow = np.polynomial.Polynomial.fit(steps, values, degree, domain=[0, 9])(steps)
            assert fit.error[degree, i] == pytest.approx(((values - slow) ** 2).sum(), abs=1e-8)


def test_steps_without_data_are_bridged_and_not_extrapolated():
    series = np.tile(np.arange(12.0) ** 3, (5, 1))
    series[:, [0, 1, 5, 9, 10, 11]] = np.nan
    expected = [8, 8, 8, 27, 64, 140, 216, 343, 512, 512, 512, 512]
    np.testing.assert_allclose(fit_curve(series, 1e-4).mean[:, 0], expected, atol=0.05)


def test_a_sum_of_curves_has_all_their_breakpoints():
    pieces = np.array([[2, -1, -1, -1, 0, -1], [1, -1, -1, 1, -1, -1]])
    assert overlay(pieces).tolist() == [2, -1, -1, 0, 1, -1]


def test_data_bits_are_the_gaussian_likelihood_and_the_variance_prior():
    series, expected = noisy_walk(1, 20, 12), 0.4
    curve = fit_curve(series, expected)
    starts = np.flatnonzero(curve.piece_degree >= 0)
    assert len(starts) > 1

    def bits(values, mean, variance):
        half = VARIANCE_PRIOR_WEIGHT * values.size / 2
        prior = invgamma(half - 1, scale=half * expected)
        nats = norm.logpdf(values, mean, np.sqrt(variance)).sum() + prior.logpdf(variance)
        return (prior.logpdf(expected) - nats) / np.log(2)

    total = 0
    for start, stop in itertools.pairwise([*starts, 12]):
        piece = series[:, start:stop], curve.mean[start:stop, 0]
        variance = curve.variance[start, 0]
        total += bits(*piece, variance)
        assert bits(*piece, variance) < min(bits(*piece, variance * f) for f in (0.99, 1.01))
    assert curve.data_bits == pytest.approx(total)


def test_searched_precision_is_near_the_best_on_average():
    n_series, levels = 25, np.random.default_rng(0).uniform(-30, 30, size=(1, 2000))
    ones = np.ones_like(levels)
    fit = Regression(levels * n_series**0.5, n_series * ones, ones > 0, ones, n_series * ones[0])
    best = encode_polynomials(fit, ones[0])

    def bits(step):
        integers = np.round(levels / step)
        squared_error = 1 + (integers * step - levels) ** 2
        return np.mean(signed_bits(integers) + n_series * squared_error / (2 * np.log(2)))

    fixed = np.log2(8) + n_series * np.log2(2 * np.pi) / 2
    on_a_grid = min(bits(step) for step in np.geomspace(0.01, 10, 100))
    assert np.mean(best.model_bits + best.data_bits) - fixed == pytest.approx(on_a_grid, abs=0.2)
