import itertools

import numpy as np
import pytest
from scipy.stats import invgamma, norm

from calchas_model._coding import signed_bits
from calchas_model._piecewise import (
    VARIANCE_PRIOR_WEIGHT,
    CurveFitter,
    cheapest_intervals,
    encode_polynomials,
)


def every_cover(n_timesteps):
    for n_cuts in range(n_timesteps):
        for cuts in itertools.combinations(range(1, n_timesteps), n_cuts):
            yield list(itertools.pairwise([0, *cuts, n_timesteps]))


def noisy_walk(seed, n_series, n_timesteps):
    rng = np.random.default_rng(seed)
    return rng.normal(size=n_timesteps).cumsum() + rng.normal(0, 0.5, (n_series, n_timesteps))


def encode_whole(series, expected):
    """The best single polynomial for (series, timesteps)."""
    fitter = CurveFitter(series.shape[1], 3, np.array([expected]))
    coefficients, error = fitter.least_squares(series.mean(axis=0), series.var(axis=0))
    whole = [fitter.lengths.argmax()]
    return encode_polynomials(
        coefficients[:, whole], error[:, whole], fitter.lengths[whole], len(series), expected
    )


@pytest.mark.parametrize("n_timesteps", [1, 2, 5, 9])
def test_dynamic_programme_matches_brute_force(n_timesteps):
    rng = np.random.default_rng(n_timesteps)
    for _ in range(10):
        cost = rng.normal(size=(n_timesteps, n_timesteps + 1))
        totals = {tuple(c): sum(cost[piece] for piece in c) for c in every_cover(n_timesteps)}
        assert tuple(cheapest_intervals(cost)) == min(totals, key=totals.get)


@pytest.mark.parametrize("seed", range(4))
def test_fitted_curve_has_the_shortest_message_of_all_covers(seed):
    series = noisy_walk(seed, 30, 8)
    bits = {}
    for start, stop in itertools.combinations(range(9), 2):
        piece = encode_whole(series[:, start:stop], 0.25)
        # Alone, a short piece has fewer degrees to choose from, and so names its own more cheaply.
        naming = np.log2(4 / min(4, stop - start))
        bits[start, stop] = piece.model_bits[0] + piece.data_bits[0] + naming + np.log2(8)

    curve = CurveFitter(8, 3, np.array([0.25])).fit(series[:, :, None])

    shortest = min(sum(bits[piece] for piece in cover) for cover in every_cover(8))
    assert curve.model_bits + curve.data_bits == pytest.approx(shortest)


def test_sufficient_statistics_match_regression_on_every_point():
    series = noisy_walk(0, 6, 7)
    fitter = CurveFitter(7, 3, np.ones(1))
    coefficients, error = fitter.least_squares(series.mean(axis=0), series.var(axis=0))
    for i, (start, length) in enumerate(zip(fitter.starts, fitter.lengths, strict=True)):
        steps, values = np.arange(length), series[:, start : start + length]
        for degree in range(min(4, length)):
            slow = np.polyval(np.polyfit(np.tile(steps, 6), values.ravel(), degree), steps)
            fast = coefficients[: degree + 1, i] @ fitter.basis[length - 1, : degree + 1, :length]
            np.testing.assert_allclose(fast, slow, atol=1e-9)
            assert 6 * error[degree, i] == pytest.approx(((values - slow) ** 2).sum())


def test_data_bits_are_the_gaussian_likelihood_and_the_variance_prior():
    series, expected = noisy_walk(1, 20, 12), 0.4
    curve = CurveFitter(12, 3, np.array([expected])).fit(series[:, :, None])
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
    best = encode_polynomials(levels, np.ones((1, 2000)), np.ones(2000, int), n_series, 1.0)

    def bits(step):
        integers = np.round(levels / step)
        squared_error = 1 + (integers * step - levels) ** 2
        return np.mean(signed_bits(integers) + n_series * squared_error / (2 * np.log(2)))

    fixed = np.log2(8) + n_series * np.log2(2 * np.pi) / 2
    on_a_grid = min(bits(step) for step in np.geomspace(0.01, 10, 100))
    assert np.mean(best.model_bits + best.data_bits) - fixed == pytest.approx(on_a_grid, abs=0.2)
