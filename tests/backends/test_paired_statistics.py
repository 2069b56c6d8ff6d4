import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sikia.backends.paired_statistics import (
    MeanEstimate,
    apply_holm_correction,
    compute_paired_t_p_value,
    compute_wilcoxon_p_values,
    estimate_mean,
)


def test_estimate_mean_matches_t_table():
    # The standard error is 1 / sqrt(3), and the 97.5% t quantile for 2 degrees of freedom is 4.303.
    estimate = estimate_mean([1, 2, 3])
    half_width = 4.303 / math.sqrt(3)
    assert (estimate.low, estimate.high) == pytest.approx((2 - half_width, 2 + half_width), abs=1e-3)


def test_estimate_mean_has_no_interval_for_one_value():
    assert estimate_mean([0.5]) == MeanEstimate(n=1, mean=0.5, low=None, high=None)


@given(st.lists(st.sampled_from([0, 0, 0.1, 0.5]), min_size=2))
def test_estimate_mean_clips_interval_to_bounds(error_rates):
    assert 0 <= estimate_mean(error_rates, (0, math.inf)).low <= np.mean(error_rates) + 1e-12


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("difference", "expected"), [(0.0, 1.0), (0.25, 0.0)])
def test_paired_t_test_handles_zero_variance(difference, expected):
    assert compute_paired_t_p_value([difference] * 4) == expected


def test_paired_t_test_is_nan_for_one_pair():
    assert math.isnan(compute_paired_t_p_value([0.3]))


@given(st.lists(st.integers(-4, 4), min_size=6, max_size=40).filter(any))
def test_wilcoxon_ignores_missing_pairs(differences):
    expected = stats.wilcoxon(differences, method="asymptotic", correction=True).pvalue
    assert compute_wilcoxon_p_values(np.array([[*differences, np.nan]])) == pytest.approx([expected])


def test_wilcoxon_matches_normal_approximation():
    # Six positive ranks sum to 21. The null mean is 10.5, and the null variance is 6 * 7 * 13 / 24.
    z_score = (21 - 10.5 - 0.5) / math.sqrt(6 * 7 * 13 / 24)
    p_values = compute_wilcoxon_p_values(np.array([[1.0, 2, 3, 4, 5, 6]]))
    assert p_values == pytest.approx([math.erfc(z_score / math.sqrt(2))])


@pytest.mark.filterwarnings("error")
def test_wilcoxon_gives_one_for_ties_and_nan_for_too_few_pairs():
    differences = np.array([[0, 0, 1e-15, 0, 0, 0], [1, 2, 3, 4, 5, np.nan]])
    np.testing.assert_array_equal(compute_wilcoxon_p_values(differences), [1, np.nan])


def test_holm_correction_matches_worked_example():
    adjusted = apply_holm_correction(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])
