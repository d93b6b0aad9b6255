import math

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

from calchas_model._coding import golden_section, signed_bits, universal_bits
from calchas_model._likelihood import log_chi_square_tail


def test_universal_code_matches_values_worked_by_hand():
    bits = universal_bits(np.array([1, 2, 4, 16, 65536])) - math.log2(2.865064)
    np.testing.assert_allclose(bits, [0, 1, 2 + 1, 4 + 2 + 1, 16 + 4 + 2 + 1], atol=1e-12)


def test_signed_code_is_a_prefix_code():
    assert 0.7 < np.exp2(-signed_bits(np.arange(-100_000, 100_001))).sum() < 1  # Kraft


def test_golden_section_finds_each_minimum_even_at_a_bound():
    target = np.array([-9.0, -2.5, 0.0, 0.3, 3.9, 9.0])
    found = golden_section(lambda x: np.abs(x - target), np.full(6, -3.0), np.full(6, 4.0), 20)
    np.testing.assert_allclose(found, np.clip(target, -3, 4), atol=1e-3)


@pytest.mark.parametrize("degrees_of_freedom", [2, 10, 50, 240, 5000])
def test_log_tail_matches_the_poisson_sum_on_both_sides_of_underflow(degrees_of_freedom):
    statistic = np.geomspace(1e-2, 1e12, 500)
    k, x = np.arange(degrees_of_freedom // 2)[:, None], statistic / 2
    expected = logsumexp(k * np.log(x) - gammaln(k + 1), axis=0) - x
    actual = log_chi_square_tail(statistic, degrees_of_freedom)
    np.testing.assert_allclose(actual, expected, rtol=1e-11, atol=1e-10)
