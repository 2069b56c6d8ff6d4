"""Describe the statistical analysis. A method is mentioned only if the summaries hold one of its results.

Every `summaries` parameter is the result of `summarise_questions`: one summary per scale of `ratings`.
"""

from collections.abc import Sequence

from sikia.backends.paired_statistics import CONFIDENCE_LEVEL, MIN_PAIRED_SAMPLE_SIZE, SIGNIFICANCE_LEVEL
from sikia.listening.analysis.methods.formatting import format_count, join_phrases
from sikia.listening.analysis.ratings import Ratings
from sikia.listening.analysis.summary import RatingSummary, concatenate_summaries


def describe_estimation(summaries: Sequence[RatingSummary]) -> list[str]:
    """Describe the standard errors, the unadjusted intervals and the ranking."""
    summary = concatenate_summaries(summaries)
    if summary.systems["low"].isna().all():
        return ["There is too little data for any interval or test."]
    sentences = [
        "Standard errors are clustered by both listener and utterance (Cameron, Gelbach and Miller, 2011). They are "
        "rescaled to remove their small-sample bias, which for equal clusters in one direction is the CR2 correction "
        "(Bell and McCaffrey, 2002), and are never less than the smaller one-way error or that of rounding.",
        "Degrees of freedom combine those of the two groupings (Satterthwaite, 1946).",
        f"Means have {CONFIDENCE_LEVEL:.0%} score intervals (Wilson, 1927) at the effective sample size (Dean and "
        "Pagano, 2015).",
        "This combination of methods is Sikia's own, and has not been published.",
    ]
    if len(summary.ranking):
        sentences.append(
            "The ranking is a fit of the Bradley-Terry model (Bradley and Terry, 1952), with a prior of half a tie "
            "between every two systems."
        )
    return sentences


def describe_tests(ratings: Ratings, summaries: Sequence[RatingSummary], margin: float | None) -> list[str]:
    """Describe the tests of pairs and thresholds with their corrections, then the signed-rank and equivalence tests."""
    sentences = [*_describe_pair_tests(ratings, summaries), *_describe_threshold_tests(ratings, summaries)]
    if sentences:
        sentences += _describe_corrections(ratings, summaries)
    pairs = concatenate_summaries(summaries).pairs
    # The report of a sequential analysis does not show this test, which does not allow for repeated looks.
    if not ratings.plan and (tested_count := pairs["p_signed_rank_holm"].notna().sum()):
        subject = "each pair" if tested_count == len(pairs) else f"{tested_count:,} of the {len(pairs):,} pairs"
        sentences.append(
            f"As a check, {subject} also had a signed-rank test on listeners' means (Wilcoxon, 1945), which takes "
            f"{MIN_PAIRED_SAMPLE_SIZE} listeners and treats the utterances as fixed."
        )
    if margin and pairs["p_adjusted"].notna().any():
        method = (
            "whether a pair's adjusted interval lies inside that margin"
            if ratings.plan
            else "two one-sided tests (Schuirmann, 1987), corrected over each question's pairs (Holm, 1979)"
        )
        sentences += [
            f"Equivalence within ±{margin:g} was judged by {method}.",
            "The margin was set at the time of the analysis.",
        ]
    return sentences


def list_family_sizes(ratings: Ratings, summaries: Sequence[RatingSummary]) -> list[int]:
    """Return the number of hypotheses in each family: a question's pairs, or its systems against a threshold."""
    sizes = []
    for scale, summary in zip(ratings.scales, summaries, strict=True):
        sizes += [len(summary.pairs), len(summary.systems) if scale.threshold is not None else 0]
    return [size for size in sizes if size]


def _describe_pair_tests(ratings: Ratings, summaries: Sequence[RatingSummary]) -> list[str]:
    sentences = []
    for scale, summary in zip(ratings.scales, summaries, strict=True):
        if summary.pairs["p_adjusted"].isna().all():
            continue
        pair_count = len(summary.pairs)
        subject = "The pair" if pair_count == 1 else f"Each of the {pair_count:,} pairs"
        if scale.is_paired:
            sentences.append(f"{subject} had a two-sided score test of its mean against the scale's midpoint.")
        elif scale.is_discrimination:
            sentences.append("Differences in accuracy between pairs of systems had two-sided t tests.")
        else:
            sentences.append(f"{subject} had a two-sided t test of its difference.")
    return list(dict.fromkeys(sentences))


def _describe_threshold_tests(ratings: Ratings, summaries: Sequence[RatingSummary]) -> list[str]:
    sentences = []
    for scale, summary in zip(ratings.scales, summaries, strict=True):
        if "p_adjusted" not in summary.systems or summary.systems["p_adjusted"].isna().all():
            continue
        subject, null_value = (
            ("Each pair's accuracy", "the chance level")
            if scale.is_discrimination
            else ("Each system's proportion of yes answers", "a threshold")
        )
        percentage = 100 * (scale.threshold or 0)
        sentences.append(f"{subject} had a two-sided score test against {null_value} of {percentage:g}%.")
    return list(dict.fromkeys(sentences))


def _describe_corrections(ratings: Ratings, summaries: Sequence[RatingSummary]) -> list[str]:
    family_sizes = list_family_sizes(ratings, summaries)
    level = f"{SIGNIFICANCE_LEVEL:.0%}"
    sentences = []
    if len(family_sizes) == 1:
        kind = "family-wise significance" if family_sizes[0] > 1 else "significance"
        sentences.append(f"The {kind} level is {level}.")
    else:
        has_thresholds = any(scale.threshold is not None for scale in ratings.scales)
        groupings = ["question"] * (len(ratings.scales) > 1) + ["kind of test"] * has_thresholds
        families = f"The tests form {len(family_sizes)} families, by {join_phrases(groupings)}"
        sentences.append(
            f"{families}, which share a family-wise significance level of {level} equally (Bonferroni's correction)."
            if ratings.plan
            else f"{families}, each with a significance level of {level} and no correction between them."
        )
    if max(family_sizes) > 1:
        citation = "Holm, 1979; Maurer and Bretz, 2013" if ratings.plan else "Holm, 1979"
        scope = "each family" if len(family_sizes) > 1 else f"the {format_count(family_sizes[0], 'test')}"
        sentences += [
            f"P-values are corrected by Holm's method over {scope} ({citation}).",
            "A test's adjusted interval has the level of its step in that method, so the two always agree, but the "
            "intervals are not simultaneous. The means' own intervals are not corrected.",
        ]
    return sentences
