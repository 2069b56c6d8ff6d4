"""95% confidence intervals for means and differences, treating both listeners and utterances as random samples.

The variance is two-way cluster-robust (Cameron, Gelbach and Miller, 2011) with a small-sample correction. The degrees
of freedom are Satterthwaite's, and a mean gets a Wilson score interval. Step numbers refer to docs/results.md.
The intervals of objective metrics, which have no listeners, are in `backends/paired_statistics.py`.
The computation uses NumPy arrays because, at typical sizes, pandas overhead would exceed the cost of the statistics.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse, special

from sikia.backends.paired_statistics import CONFIDENCE_LEVEL, SIGNIFICANCE_LEVEL
from sikia.listening.analysis.hypothesis_tests import Contrasts
from sikia.listening.studies.scales import RatingScale

# When every rating is at one end of the scale, each rating counts as at most this many Bernoulli trials.
MAX_TRIALS_PER_RATING = 4
# The clusters-by-systems matrix is stored dense while it has fewer than this many entries per rating.
MAX_DENSE_ENTRIES_PER_RATING = 8
# A lower bound on divisors that can be zero.
EPSILON = 1e-12


@dataclass(frozen=True)
class SystemMeans:
    """Arrays of shape (systems,). The field names are the columns of `RatingSummary.systems`.

    `n`, `listeners` and `utterances` are counts, `se` is the standard error and `df` the degrees of freedom. The
    confidence bounds `low` and `high` are NaN for a system with fewer than two listeners or two utterances.
    """

    system: np.ndarray
    n: np.ndarray
    listeners: np.ndarray
    utterances: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    se: np.ndarray
    df: np.ndarray

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(vars(self))


@dataclass(frozen=True)
class SystemDifferences:
    """Arrays of shape (pairs,), for `a` minus `b`. The fields up to `p` are columns of `RatingSummary.pairs`."""

    a: np.ndarray
    b: np.ndarray
    difference: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray
    se: np.ndarray
    df: np.ndarray

    def compute_equivalence_bounds(self) -> np.ndarray:
        """Return the smallest margin at which each pair is equivalent: the outer bound of its 90% interval."""
        margins: np.ndarray = np.abs(self.difference) + special.stdtrit(self.df, CONFIDENCE_LEVEL) * self.se
        return margins

    def compute_equivalence_p_values(self, margin: float) -> np.ndarray:
        """Test that each difference is within ±`margin`, by two one-sided tests (TOST; Schuirmann, 1987)."""
        t_statistics = (np.abs(self.difference) - margin) / np.maximum(self.se, EPSILON)
        p_values: np.ndarray = special.stdtr(self.df, t_statistics)
        return p_values


@dataclass(frozen=True)
class IndexedRatings:
    """Ratings as arrays of shape (ratings,). Each factor is indexed in order of first appearance."""

    system_names: np.ndarray
    systems: np.ndarray
    listeners: np.ndarray
    utterances: np.ndarray
    cells: np.ndarray
    """The index of the (listener, utterance) pair."""
    scores: np.ndarray

    @classmethod
    def from_frame(cls, rows: pd.DataFrame) -> Self:
        """Index `rows`, which has the columns listener, system, utterance and score."""
        systems, system_names = pd.factorize(rows["system"])
        listeners = pd.factorize(rows["listener"])[0]
        utterances = pd.factorize(rows["utterance"])[0]
        cells = pd.factorize(listeners * (utterances.max() + 1) + utterances)[0]
        return cls(
            np.asarray(system_names, object), systems, listeners, utterances, cells, rows["score"].to_numpy(float)
        )

    def take_first(self, count: int) -> Self:
        """Return the first `count` ratings. They must include every system."""
        arrays = (self.systems, self.listeners, self.utterances, self.cells, self.scores)
        return type(self)(self.system_names, *(array[:count] for array in arrays))


@dataclass(frozen=True)
class _ClusterSums:
    """Sums over one clustering of the ratings: by listener, by utterance or by both.

    The matrices have shape (systems, systems).
    """

    residual_products: np.ndarray
    """Entry (a, b) sums, over clusters, system a's total residual times system b's."""
    weight_products: np.ndarray
    """The same sum over total weights. With clusters of equal size, the diagonal is 1 / cluster count."""
    cluster_counts: np.ndarray
    """Shape (systems,)."""

    @property
    def covariances(self) -> np.ndarray:
        """The one-way cluster-robust covariance matrix of the system means."""
        covariances: np.ndarray = self.residual_products / (1 - self.weight_products)
        return covariances


@dataclass(frozen=True)
class ClusterRobustFit:
    """System means and their covariances. Systems are indexed in order of first appearance in the ratings."""

    scale: RatingScale
    systems: np.ndarray
    rating_counts: np.ndarray
    means: np.ndarray
    by_listener: _ClusterSums
    by_utterance: _ClusterSums
    two_way_covariances: np.ndarray
    sentence_covariances: np.ndarray
    """The part of `two_way_covariances` that different listeners' ratings of one sentence share."""

    def estimate_means(self) -> SystemMeans:
        """Return each system's mean with its 95% confidence interval."""
        variance, df = self._compute_mean_variance_and_df()
        low, high = self._compute_mean_bounds(variance, df, SIGNIFICANCE_LEVEL)
        return SystemMeans(
            system=self.systems,
            n=self.rating_counts,
            listeners=self.by_listener.cluster_counts,
            utterances=self.by_utterance.cluster_counts,
            mean=self.means,
            low=low,
            high=high,
            se=np.sqrt(variance),
            df=df,
        )

    def contrast_means(self, indices: np.ndarray, null_value: float) -> Contrasts:
        """Test `means[indices]` against `null_value`, by the score test that corresponds to the Wilson interval."""
        variance, df = self._compute_mean_variance_and_df()
        null_proportion = (null_value - self.scale.min_score) / self.scale.span
        null_variance = null_proportion * (1 - null_proportion) / self._compute_effective_sample_size(variance)
        p_values = _get_two_sided_p_value((self._proportions - null_proportion) / np.sqrt(null_variance), df)

        def compute_bounds(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            system_levels = np.full(len(self.means), np.nan)
            system_levels[indices] = levels
            low, high = self._compute_mean_bounds(variance, df, system_levels)
            return low[indices], high[indices]

        sentence_fractions = np.diag(self.sentence_covariances) / np.maximum(variance, EPSILON)
        return Contrasts(
            self.means[indices], null_value, p_values[indices], sentence_fractions[indices], compute_bounds
        )

    def contrast_differences(self, a: np.ndarray, b: np.ndarray) -> Contrasts:
        """Test `means[a] - means[b]` against zero, by a t test."""
        differences = self.estimate_differences(a, b)

        def compute_bounds(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            half_widths = _get_t_quantile(differences.df, levels) * differences.se
            return differences.difference - half_widths, differences.difference + half_widths

        sentence_variances = _get_difference_variance(self.sentence_covariances, a, b)
        sentence_fractions = sentence_variances / np.maximum(differences.se**2, EPSILON)
        return Contrasts(differences.difference, 0, differences.p, sentence_fractions, compute_bounds)

    def estimate_differences(self, a: np.ndarray, b: np.ndarray) -> SystemDifferences:
        """Step 7: estimate `means[a] - means[b]`, where `a` and `b` are index arrays of shape (pairs,)."""

        def get_pooled_df(weight_products: np.ndarray) -> np.ndarray:
            df: np.ndarray = 4 / (weight_products[a, a] + weight_products[b, b] + 2 * weight_products[a, b]) - 1
            return df

        variance_floor = self._compute_rounding_variance()
        variance, df = combine_cluster_variances(
            two_way=np.maximum(
                _get_difference_variance(self.two_way_covariances, a, b), variance_floor[a] + variance_floor[b]
            ),
            by_listener=_get_difference_variance(self.by_listener.covariances, a, b),
            by_utterance=_get_difference_variance(self.by_utterance.covariances, a, b),
            listener_df=get_pooled_df(self.by_listener.weight_products),
            utterance_df=get_pooled_df(self.by_utterance.weight_products),
        )
        difference = self.means[a] - self.means[b]
        standard_error = np.sqrt(variance)
        half_width = _get_t_quantile(df, SIGNIFICANCE_LEVEL) * standard_error
        return SystemDifferences(
            a=self.systems[a],
            b=self.systems[b],
            difference=difference,
            low=difference - half_width,
            high=difference + half_width,
            p=_get_two_sided_p_value(difference / np.maximum(standard_error, EPSILON), df),
            se=standard_error,
            df=df,
        )

    @property
    def _proportions(self) -> np.ndarray:
        """The means, mapped from the scale's range to [0, 1]."""
        proportions: np.ndarray = np.clip((self.means - self.scale.min_score) / self.scale.span, 0, 1)
        return proportions

    def _compute_mean_variance_and_df(self) -> tuple[np.ndarray, np.ndarray]:
        return combine_cluster_variances(
            two_way=np.maximum(np.diag(self.two_way_covariances), self._compute_rounding_variance()),
            by_listener=np.diag(self.by_listener.covariances),
            by_utterance=np.diag(self.by_utterance.covariances),
            listener_df=1 / np.diag(self.by_listener.weight_products) - 1,
            utterance_df=1 / np.diag(self.by_utterance.weight_products) - 1,
        )

    def _compute_mean_bounds(
        self, variance: np.ndarray, df: np.ndarray, levels: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a Wilson interval at the two-sided `levels`, or a t interval on an unbounded scale."""
        t_quantile = _get_t_quantile(df, levels)
        if np.isinf(self.scale.span):
            return self.means - t_quantile * np.sqrt(variance), self.means + t_quantile * np.sqrt(variance)
        low, high = compute_wilson_interval(
            self._proportions, self._compute_effective_sample_size(variance), t_quantile
        )
        return self.scale.min_score + self.scale.span * low, self.scale.min_score + self.scale.span * high

    def _compute_rounding_variance(self) -> np.ndarray:
        """Step 4: return the variance of each mean that is due to quantising scores to the scale's step."""
        variance_per_rating = np.full(len(self.rating_counts), 1 / 12)
        if self.scale.span == self.scale.step:
            # Near either end of a binary scale, the binomial variance is smaller than the quantisation variance.
            smoothed_proportion = (self.rating_counts * self._proportions + 0.5) / (self.rating_counts + 1)
            variance_per_rating = np.minimum(variance_per_rating, smoothed_proportion * (1 - smoothed_proportion))
        variance: np.ndarray = self.scale.step**2 * variance_per_rating / self.rating_counts
        return variance

    def _compute_effective_sample_size(self, variance: np.ndarray) -> np.ndarray:
        """Step 6: return the number of independent Bernoulli trials whose proportion would have `variance`."""
        scale = self.scale
        binomial_variance = self._proportions * (1 - self._proportions)
        sample_size = scale.span**2 * binomial_variance / np.maximum(variance, 1e-18)
        trials_per_rating = min(scale.span / scale.step, MAX_TRIALS_PER_RATING) if scale.step else 1
        is_at_scale_end = binomial_variance < EPSILON
        sample_sizes: np.ndarray = np.where(is_at_scale_end, self.rating_counts * trials_per_rating, sample_size)
        return sample_sizes


def fit_cluster_robust_means(rows: pd.DataFrame | IndexedRatings, scale: RatingScale) -> ClusterRobustFit:
    """Fit the system means of `rows`. Time and memory are linear in the number of ratings."""
    ratings = rows if isinstance(rows, IndexedRatings) else IndexedRatings.from_frame(rows)
    rating_counts = np.bincount(ratings.systems)
    means = np.bincount(ratings.systems, ratings.scores) / rating_counts

    # Steps 1 and 2.
    weights = 1 / rating_counts[ratings.systems]
    residuals = weights * (ratings.scores - means[ratings.systems])
    by_listener = _sum_by_cluster(ratings.listeners, ratings.systems, residuals, weights)
    by_utterance = _sum_by_cluster(ratings.utterances, ratings.systems, residuals, weights)
    by_cell = _sum_by_cluster(ratings.cells, ratings.systems, residuals, weights)

    # Step 3. The divisor is the fraction of rating pairs that share neither a listener nor an utterance, which is
    # zero in the smallest Latin square.
    independent_fraction = 1 - by_listener.weight_products - by_utterance.weight_products + by_cell.weight_products
    divisor = np.where(independent_fraction > EPSILON, independent_fraction, np.nan)
    residual_products = by_listener.residual_products + by_utterance.residual_products - by_cell.residual_products
    return ClusterRobustFit(
        scale=scale,
        systems=ratings.system_names,
        rating_counts=rating_counts,
        means=means,
        by_listener=by_listener,
        by_utterance=by_utterance,
        two_way_covariances=residual_products / divisor,
        sentence_covariances=(by_utterance.residual_products - by_cell.residual_products) / divisor,
    )


def combine_cluster_variances(
    two_way: np.ndarray,
    by_listener: np.ndarray,
    by_utterance: np.ndarray,
    listener_df: np.ndarray,
    utterance_df: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Steps 4 and 5: floor the two-way variance at the smaller one-way variance, and add its Satterthwaite df."""
    variance = np.maximum(two_way, np.minimum(by_listener, by_utterance))
    df = variance**2 / np.maximum(by_listener**2 / listener_df + by_utterance**2 / utterance_df, 1e-200)
    return variance, np.clip(df, np.minimum(listener_df, utterance_df), listener_df + utterance_df)


def compute_wilson_interval(
    proportion: np.ndarray, sample_size: np.ndarray, quantile: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bounds of Wilson's (1927) score interval, where `quantile` is the critical value."""
    shrinkage = 1 + quantile**2 / sample_size
    centre = proportion + quantile**2 / (2 * sample_size)
    half_width = quantile * np.sqrt(proportion * (1 - proportion) / sample_size + quantile**2 / (4 * sample_size**2))
    return np.clip((centre - half_width) / shrinkage, 0, 1), np.clip((centre + half_width) / shrinkage, 0, 1)


def _sum_by_cluster(
    cluster_indices: np.ndarray, system_indices: np.ndarray, residuals: np.ndarray, weights: np.ndarray
) -> _ClusterSums:
    """Sum arrays of shape (ratings,) by cluster. A system with a single cluster gets NaN weight products."""
    shape = (cluster_indices.max() + 1, system_indices.max() + 1)
    entry_count = shape[0] * shape[1]
    if entry_count < MAX_DENSE_ENTRIES_PER_RATING * len(cluster_indices):
        flat_indices = cluster_indices * shape[1] + system_indices
        residual_totals = np.bincount(flat_indices, residuals, entry_count).reshape(shape)
        weight_totals = np.bincount(flat_indices, weights, entry_count).reshape(shape)
        residual_products = residual_totals.T @ residual_totals
        weight_products = weight_totals.T @ weight_totals
        cluster_counts = np.count_nonzero(weight_totals, axis=0)
    else:
        sparse_residuals = sparse.csr_array((residuals, (cluster_indices, system_indices)), shape)
        sparse_weights = sparse.csr_array((weights, (cluster_indices, system_indices)), shape)
        residual_products = (sparse_residuals.T @ sparse_residuals).toarray()
        weight_products = (sparse_weights.T @ sparse_weights).toarray()
        cluster_counts = np.bincount(sparse_weights.indices)
    has_enough_clusters = np.outer(cluster_counts > 1, cluster_counts > 1)
    return _ClusterSums(residual_products, np.where(has_enough_clusters, weight_products, np.nan), cluster_counts)


def _get_difference_variance(covariances: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    variances: np.ndarray = covariances[a, a] + covariances[b, b] - 2 * covariances[a, b]
    return variances


def _get_t_quantile(df: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    """Return the critical |t| at the two-sided `levels`."""
    quantile: np.ndarray = -special.stdtrit(df, np.divide(levels, 2))
    return quantile


def _get_two_sided_p_value(t_statistic: np.ndarray, df: np.ndarray) -> np.ndarray:
    p_value: np.ndarray = 2 * special.stdtr(df, -np.abs(t_statistic))
    return p_value
