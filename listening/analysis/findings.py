"""State the conclusions of a `RatingSummary`, and select the pairs and groups that a report shows.

A `pair` or `row` parameter is one named tuple from `DataFrame.itertuples`.
"""

from typing import Any

import numpy as np
import pandas as pd

from sikia.backends.paired_statistics import SIGNIFICANCE_LEVEL, is_significant, mark_adjacent_pairs
from sikia.backends.reports.formatting import Finding, format_name_list, format_p_statement
from sikia.listening.analysis.stopping import StoppingStatus
from sikia.listening.analysis.summary import RatingSummary
from sikia.listening.studies.scales import RatingScale

# With more pairs, the findings give an overview instead of describing each pair.
MAX_DESCRIBED_PAIR_COUNT = 3
# With more pairs, tables compare each system only with the next in the ranking.
MAX_TABULATED_PAIR_COUNT = 15


def build_rating_findings(summary: RatingSummary, scale: RatingScale, margin: float | None = None) -> list[Finding]:
    """Return the conclusions for the summary of one question. `margin` is the one that it was summarised with."""
    findings = []
    if scale.threshold is not None and len(summary.systems):
        findings = [_describe_threshold_test(row, scale) for row in summary.systems.itertuples()]
    if scale.is_discrimination:
        return findings
    is_sequential = summary.stopping is not None
    if len(summary.pairs) <= MAX_DESCRIBED_PAIR_COUNT:
        return findings + [_describe_pair(pair, scale, margin, is_sequential) for pair in summary.pairs.itertuples()]
    findings += _describe_ranking(summary.ranking) if scale.is_paired else _describe_best_and_worst(summary, scale)
    return findings + _describe_all_pairs(summary.pairs, scale, margin, is_sequential)


def describe_stopping(summary: RatingSummary, is_final: bool = False) -> Finding:
    """State whether the study of `summary`, which covers all of its questions, needs more listeners.

    Args:
        is_final: Whether data collection has ended, so that the reader cannot add listeners.
    """
    advice = summary.stopping
    if advice is None:
        return Finding(
            "This is a fixed-sample analysis.",
            "It has no planned listener count, and is valid only if the study's end did not depend on its results.",
        )
    progress = (
        f"The ratings amount to {advice.listener_count} of the {advice.planned_listener_count} planned listeners."
    )
    if advice.status is StoppingStatus.CONTINUE:
        if is_final:
            return Finding("The study ended before every comparison was decided.", progress)
        noun = "listener" if advice.additional_listener_count == 1 else "listeners"
        return Finding(
            f"Go on, with about {advice.additional_listener_count} more {noun}.",
            f"{progress} The analysis is sequential, so it is safe to look at any time.",
        )
    if advice.status is StoppingStatus.LIMITED_BY_SENTENCES:
        return Finding(
            "More listeners cannot help: the sentences limit this study.",
            f"{progress} No difference is shown. The one observed is within the variation between sentences, so "
            "detecting it would take a study with more sentences.",
        )
    conclusions = _list_significant_conclusions(summary)
    if len(conclusions) > MAX_DESCRIBED_PAIR_COUNT:
        conclusions = [f"{len(conclusions):,} differences are significant"]
    return Finding(f"Enough listeners: {'; '.join(conclusions) or 'no difference is shown'}.", progress)


def _list_significant_conclusions(summary: RatingSummary) -> list[str]:
    """List the significant results of every question. With several questions, each result names its own."""
    tables = [table for table in (summary.systems, summary.pairs) if "significant" in table]
    # `significant` is NaN in the rows of a question that has no threshold.
    rows = [row for table in tables for row in table[table["significant"].eq(True)].itertuples()]
    has_several_questions = summary.systems["question"].nunique() > 1
    return [f"{row.conclusion} ({row.question})" if has_several_questions else row.conclusion for row in rows]


def select_reported_pairs(summary: RatingSummary) -> pd.DataFrame:
    """Return each question's pairs, or only its adjacent pairs if there are more than `MAX_TABULATED_PAIR_COUNT`."""
    tables = []
    for question, pairs in summary.pairs.groupby("question", sort=False):
        ranked_systems = summary.systems.loc[summary.systems["question"] == question, "system"]
        is_adjacent = mark_adjacent_pairs(zip(pairs["a"], pairs["b"], strict=True), ranked_systems)
        # In a paired test the rows of `systems` are comparisons, so no pair is adjacent and all are kept.
        tables.append(pairs[is_adjacent] if len(pairs) > MAX_TABULATED_PAIR_COUNT and any(is_adjacent) else pairs)
    return pd.concat(tables) if tables else summary.pairs


def find_nonsignificant_groups(summary: RatingSummary, scale: RatingScale) -> list[range]:
    """Return the maximal ranges of two or more ranks within which no pair of systems differs significantly."""
    if scale.is_paired:
        return []
    system_count = len(summary.systems)
    # A pair without a p-value also breaks a group.
    breaks_group = np.zeros((system_count, system_count), bool)
    breaks_group[np.triu_indices(system_count, 1)] = summary.pairs["significant"] | summary.pairs["p_adjusted"].isna()
    groups: list[range] = []
    stop = 0
    for start in range(system_count):
        stop = previous_stop = max(stop, start + 1)
        while stop < system_count and not breaks_group[start:stop, stop].any():
            stop += 1
        if stop > previous_stop:
            groups.append(range(start, stop))
    return groups


def mark_wilcoxon_disagreements(pairs: pd.DataFrame) -> pd.Series:
    """Return, for each row of `pairs`, whether the cluster-robust and Wilcoxon tests disagree on significance."""
    has_both_tests = pairs["p_holm"].notna() & pairs["p_signed_rank_holm"].notna()
    disagree = (pairs["p_holm"] < SIGNIFICANCE_LEVEL) != (pairs["p_signed_rank_holm"] < SIGNIFICANCE_LEVEL)
    return has_both_tests & disagree


def _describe_pair(pair: Any, scale: RatingScale, margin: float | None, is_sequential: bool) -> Finding:
    if pd.isna(pair.p_adjusted):
        return Finding(f"There is too little data to compare {pair.a} and {pair.b}.")
    claim = f"{pair.conclusion}."
    difference = scale.format_score(pair.difference, signed=True)
    evidence = [f"{pair.a} minus {pair.b} is {difference} ({_format_adjusted_test(pair, scale, signed=True)})."]
    if margin:
        predicate = "are" if _is_equivalent(pair, margin, is_sequential) else "are not shown to be"
        claim += f" They {predicate} equivalent within ±{scale.format_score(margin)}."
        if not is_sequential:
            evidence.append(f"Two one-sided tests give {format_p_statement(pair.p_equivalence_holm)}.")
    elif not pair.significant:
        bound = scale.format_score(max(-pair.adjusted_low, pair.adjusted_high))
        evidence.append(f"That does not make them equal: they could differ by {bound}.")
    if not is_sequential:  # The signed-rank test does not allow for repeated looks.
        evidence.append(_describe_wilcoxon_result(pair))
    return Finding(claim, " ".join(evidence))


def _format_adjusted_test(row: Any, scale: RatingScale, signed: bool) -> str:
    low, high = (scale.format_score(bound, signed) for bound in (row.adjusted_low, row.adjusted_high))
    return f"adjusted 95% interval {low} to {high}, {format_p_statement(row.p_adjusted)}"


def _describe_wilcoxon_result(pair: Any) -> str:
    if pd.isna(pair.p_signed_rank_holm):
        return "Too few listeners heard both for a signed-rank test."
    subject = "A signed-rank test on listeners' means"
    p_statement = format_p_statement(pair.p_signed_rank_holm)
    if is_significant(pair.p_signed_rank_holm) == is_significant(pair.p_holm):
        return f"{subject} agrees ({p_statement})."
    if is_significant(pair.p_signed_rank_holm):
        return f"{subject} disagrees ({p_statement}): they differ on these sentences, but may not on others."
    return f"{subject} disagrees ({p_statement}), so a few listeners may account for the difference."


def _describe_best_and_worst(summary: RatingSummary, scale: RatingScale) -> list[Finding]:
    best, worst = summary.systems.iloc[0], summary.systems.iloc[-1]
    pairs_with_best = summary.pairs[summary.pairs["a"] == best["system"]]
    not_significant = pairs_with_best.loc[~pairs_with_best["significant"], "b"].tolist()
    if not_significant:
        comparison = f"It cannot be told apart from {format_name_list(not_significant, 'or')}."
    else:
        comparison = "It is ahead of every other system."
    return [
        Finding(f"{best['system']} did best, with {scale.format_score(best['mean'])}. {comparison}"),
        Finding(f"{worst['system']} did worst, with {scale.format_score(worst['mean'])}."),
    ]


def _describe_ranking(ranking: pd.DataFrame) -> list[Finding]:
    if ranking.empty:
        return []
    return [Finding(f"{ranking['system'].iloc[0]} ranks first, and {ranking['system'].iloc[-1]} last.")]


def _describe_all_pairs(
    pairs: pd.DataFrame, scale: RatingScale, margin: float | None, is_sequential: bool
) -> list[Finding]:
    significant_count = pairs["significant"].sum()
    if is_sequential:
        evidence = ""
    elif tested_count := pairs["p_signed_rank_holm"].notna().sum():
        disagreement_count = mark_wilcoxon_disagreements(pairs).sum()
        evidence = (
            f"A signed-rank test on listeners' means disagrees on {disagreement_count:,} "
            f"of the {tested_count:,} that it checked."
        )
    else:
        evidence = "No signed-rank test could be run beside them."
    findings = [Finding(f"Of {len(pairs):,} pairs, {significant_count:,} can be told apart.", evidence)]
    if margin:
        labels = [
            f"{pair.a} with {pair.b}" for pair in pairs.itertuples() if _is_equivalent(pair, margin, is_sequential)
        ]
        claim = f"Equivalent within ±{scale.format_score(margin)}: {len(labels):,} of the pairs."
        findings.append(Finding(claim, "; ".join(labels[:MAX_TABULATED_PAIR_COUNT])))
    return findings


def _describe_threshold_test(row: Any, scale: RatingScale) -> Finding:
    """State whether a system's proportion of yes answers, or a pair's ABX accuracy, differs from the threshold."""
    if pd.isna(row.p_adjusted):
        return Finding(f"There is too little data to test {row.system}.")
    evidence = f"Its share is {scale.format_score(row.mean)} ({_format_adjusted_test(row, scale, signed=False)})."
    return Finding(f"{row.conclusion}.", evidence)


def _is_equivalent(pair: Any, margin: float, is_sequential: bool) -> bool:
    """Decide by two one-sided tests. Those do not allow for repeated looks, so a sequential study uses its bounds."""
    if is_sequential:
        return bool(-margin < pair.adjusted_low and pair.adjusted_high < margin)
    return is_significant(pair.p_equivalence_holm)
