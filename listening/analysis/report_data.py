"""The view model of a listening-test report. Data that could identify a listener is included only if `private`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from sikia.backends.reports.formatting import Finding
from sikia.db.records import StudyState
from sikia.listening.analysis.confidence_intervals import fit_cluster_robust_means
from sikia.listening.analysis.findings import (
    build_rating_findings,
    describe_stopping,
    find_nonsignificant_groups,
    select_reported_pairs,
)
from sikia.listening.analysis.marked_words import count_marked_words
from sikia.listening.analysis.methods.bibliography import list_cited_references
from sikia.listening.analysis.methods.paragraphs import describe_imported_ratings, describe_study
from sikia.listening.analysis.rater_reliability import compute_krippendorff_alpha, fit_listener_model
from sikia.listening.analysis.ratings import Ratings, label_comparisons, mirror_scores
from sikia.listening.analysis.responses import StudyResponses, count_trials
from sikia.listening.analysis.screening import find_straightliners
from sikia.listening.analysis.summary import RatingSummary, concatenate_summaries, summarise_questions
from sikia.listening.studies.protocols import LOW_ANCHOR, MID_ANCHOR
from sikia.listening.studies.scales import WRONG_WORDS_SCALE, RatingScale

# The public title of imported ratings. A file's name can contain a study's internal name, or a person's.
IMPORTED_RATINGS_TITLE = "Listening test"
WORST_CLIP_COUNT = 10
# In a breakdown, the less frequent groups are merged into "other".
MAX_BREAKDOWN_GROUP_COUNT = 12
# A scale with at most this many points gets one histogram bin per point. Any other gets `HISTOGRAM_BIN_COUNT` bins.
MAX_DISCRETE_POINT_COUNT = 9
HISTOGRAM_BIN_COUNT = 5


@dataclass(frozen=True)
class ReportSection:
    """The results of one question."""

    scale: RatingScale
    summary: RatingSummary
    findings: list[Finding]
    pairs: pd.DataFrame
    """The rows of `summary.pairs` that the report tabulates."""
    nonsignificant_groups: list[range]
    """Ranges of rows in `summary.systems` with no significant difference."""
    distribution: pd.DataFrame
    """The proportion of ratings, by system and score bin."""
    sentence_means: pd.DataFrame
    """Mean scores by utterance and system, worst utterance first."""
    breakdowns: dict[str, pd.DataFrame]
    """System means per group, by the name of the grouping variable."""
    krippendorff_alpha: float | None
    unscreened: RatingSummary | None = None
    """The summary with the excluded listeners included, if there are any."""
    marked_words: pd.DataFrame | None = None
    """In a word-marking study, the words that were marked most."""
    listener_statistics: pd.DataFrame | None = None
    """Private: each listener's bias and inconsistency."""
    worst_clips: pd.DataFrame | None = None
    """Private: the lowest-rated clips, with listeners' comments."""


@dataclass(frozen=True)
class ReportData:
    title: str
    """In a private report, the name of the study or file. Otherwise a title that listeners may see."""
    sections: list[ReportSection]
    methods: str
    """Paragraphs, separated by blank lines."""
    warnings: list[str]
    texts: dict[str, str] = field(default_factory=dict)
    """The text of each utterance, by id."""
    exclusion_reasons: dict[str, str] = field(default_factory=dict)
    """Private: by listener name."""
    remarks: pd.DataFrame | None = None
    """Private: the trials that have a comment or did not play."""
    detected_format: str = ""
    is_published: bool = False

    @property
    def summary(self) -> RatingSummary:
        """The tables of every question."""
        return concatenate_summaries([section.summary for section in self.sections])

    @property
    def stopping_advice(self) -> Finding:
        return describe_stopping(self.summary, is_final=self.is_published)

    @property
    def references(self) -> list[str]:
        return list_cited_references(self.methods)

    def strip_private_data(self) -> ReportData:
        """Remove the file's name and the listener tables from a result of `build_ratings_report`.

        This is not sufficient for a study, whose warnings and breakdowns can also identify listeners.
        """
        sections = [replace(section, listener_statistics=None, worst_clips=None) for section in self.sections]
        return replace(self, title=IMPORTED_RATINGS_TITLE, sections=sections)


def build_ratings_report(name: str, ratings: Ratings, private: bool, margin: float | None = None) -> ReportData:
    """Build the report of imported `ratings`. `margin` adds equivalence tests. `name` is shown only if `private`."""
    summaries = summarise_questions(ratings, margin)
    sections = [
        _build_section(ratings.select_rows(scale), scale, summary, private, margin)
        for scale, summary in zip(ratings.scales, summaries, strict=True)
    ]
    title = name if private else IMPORTED_RATINGS_TITLE
    methods = describe_imported_ratings(ratings, summaries, margin)
    return ReportData(title, sections, methods, ratings.warnings, detected_format=ratings.detected_format)


def build_study_report(responses: StudyResponses, private: bool, margin: float | None = None) -> ReportData:
    """Build the report of a study, with a section for each question that has ratings."""
    study = responses.study
    ratings = responses.get_ratings()
    unscreened_ratings = responses.get_ratings(screened=False)
    attribute_columns = study.settings.listener_columns if private else []
    # Capitalising groups free-text answers case-insensitively.
    listener_attributes = responses.listeners[attribute_columns].map(str.capitalize)
    texts = {utterance_id: utterance.text for utterance_id, utterance in study.manifest.utterances.items()}
    sections = []
    summaries = summarise_questions(ratings, margin)
    has_exclusions = bool(responses.exclusion_reasons)
    unscreened_summaries = summarise_questions(unscreened_ratings) if has_exclusions else summaries
    for scale, summary, unscreened_summary in zip(ratings.scales, summaries, unscreened_summaries, strict=True):
        unscreened_rows = unscreened_ratings.select_rows(scale)
        if len(unscreened_rows):
            section = _build_section(
                ratings.select_rows(scale).join(listener_attributes, on="listener"),
                scale,
                summary,
                private,
                margin,
                attribute_columns=attribute_columns,
                unscreened_rows=unscreened_rows if has_exclusions else None,
            )
            if scale == WRONG_WORDS_SCALE:
                section = replace(section, marked_words=count_marked_words(ratings.select_rows(scale), texts))
            sections.append(replace(section, unscreened=unscreened_summary if has_exclusions else None))

    report = ReportData(
        study.title,
        sections,
        describe_study(responses, summaries, margin),
        ratings.warnings,
        texts,
        is_published=study.state is StudyState.PUBLISHED,
    )
    if not private:
        return report
    trials = responses.rows.drop_duplicates(["listener", "position"])
    return replace(
        report,
        title=study.name,
        warnings=ratings.warnings + _build_organiser_warnings(responses) + study.manifest.warnings,
        exclusion_reasons=responses.exclusion_reasons,
        remarks=trials[(trials["comment"] != "") | trials["unplayable"]],
    )


def _build_organiser_warnings(responses: StudyResponses) -> list[str]:
    warnings = []
    if late_count := count_trials(responses.late_rows):
        warnings.append(
            f"Answers that arrived after publishing: {late_count}. They are not in these results, and are in the "
            "export of every answer. To count them, take the results down and publish them again."
        )
    straightliners = find_straightliners(responses.rows, responses.study)
    if names := [name for name in straightliners if name not in responses.exclusion_reasons]:
        warnings.append(
            f"These listeners gave one answer to everything: {', '.join(names)}. They are counted, unless you "
            "exclude them."
        )
    return warnings


def _build_section(
    rows: pd.DataFrame,
    scale: RatingScale,
    summary: RatingSummary,
    private: bool,
    margin: float | None,
    attribute_columns: Sequence[str] = (),
    unscreened_rows: pd.DataFrame | None = None,
) -> ReportSection:
    """Analyse the `rows` of one question, with a breakdown by category and by each of `attribute_columns`."""
    labelled_rows = label_comparisons(rows, scale)
    ranked_systems = summary.systems["system"]
    breakdown_columns = [
        column
        for column in ["category", *attribute_columns]
        if column in labelled_rows and labelled_rows[column].nunique() > 1
    ]
    listener_statistics = None
    if private:
        # Excluded listeners stay in this table, as the evidence for their exclusion.
        all_rows = labelled_rows if unscreened_rows is None else label_comparisons(unscreened_rows, scale)
        listener_statistics, _ = fit_listener_model(all_rows)
    return ReportSection(
        scale=scale,
        summary=summary,
        findings=build_rating_findings(summary, scale, margin),
        pairs=select_reported_pairs(summary),
        nonsignificant_groups=find_nonsignificant_groups(summary, scale),
        distribution=_compute_distribution(labelled_rows, scale).reindex(ranked_systems),
        sentence_means=_compute_sentence_means(labelled_rows, scale, ranked_systems),
        breakdowns={
            column.replace("_", " "): _compute_breakdown(labelled_rows, column, scale) for column in breakdown_columns
        },
        krippendorff_alpha=compute_krippendorff_alpha(labelled_rows),
        listener_statistics=listener_statistics,
        worst_clips=_find_worst_clips(rows, scale) if private and not scale.is_discrimination else None,
    )


def _compute_sentence_means(rows: pd.DataFrame, scale: RatingScale, ranked_systems: pd.Series) -> pd.DataFrame:
    means = rows.groupby(["utterance", "system"])["score"].mean().unstack().reindex(columns=ranked_systems)
    worst_first = means.mean(axis=1).sort_values(ascending=not scale.lower_is_better).index
    return means.loc[worst_first]


def _compute_distribution(rows: pd.DataFrame, scale: RatingScale) -> pd.DataFrame:
    """Return each system's normalised score histogram, with one column per bin."""
    offsets = rows["score"].to_numpy() - scale.min_score
    if scale.step and scale.span / scale.step < MAX_DISCRETE_POINT_COUNT:
        bin_indices = np.round(offsets / scale.step)
        point_count = round(scale.span / scale.step) + 1
        labels = [f"{scale.min_score + index * scale.step:g}" for index in range(point_count)]
    else:
        bin_indices = np.minimum(offsets * HISTOGRAM_BIN_COUNT // scale.span, HISTOGRAM_BIN_COUNT - 1)
        edges = [scale.min_score + index * scale.span / HISTOGRAM_BIN_COUNT for index in range(HISTOGRAM_BIN_COUNT + 1)]
        labels = [f"{low:g}–{high:g}" for low, high in pairwise(edges)]
    counts = rows.groupby(["system", bin_indices.astype(int)]).size().unstack(fill_value=0)
    counts = counts.reindex(columns=range(len(labels)), fill_value=0).set_axis(labels, axis=1)
    return counts.div(counts.sum(axis=1), axis=0)


def _compute_breakdown(rows: pd.DataFrame, column: str, scale: RatingScale) -> pd.DataFrame:
    """Return the system means within each value of `column`, which is given in an extra column, `group`."""
    groups = rows[column].astype(str).replace("", "not given")
    groups = groups.where(groups.isin(groups.value_counts().index[:MAX_BREAKDOWN_GROUP_COUNT]), "other")
    tables = [
        fit_cluster_robust_means(group_rows, scale).estimate_means().to_frame().assign(group=group)
        for group, group_rows in rows.groupby(groups)
    ]
    return pd.concat(tables).sort_values(["group", "system"])


def _find_worst_clips(rows: pd.DataFrame, scale: RatingScale) -> pd.DataFrame:
    """Return the worst-rated clips, without anchors, as the columns system, utterance, mean, size and comments."""
    if scale.is_paired:
        # A comparison rates both of its clips.
        mirrored_rows = rows.assign(system=rows["against"].astype(str), score=mirror_scores(rows["score"], scale))
        rows = pd.concat([rows, mirrored_rows])
    rows = rows[~rows["system"].isin([LOW_ANCHOR, MID_ANCHOR])]
    clip_columns = ["system", "utterance"]
    clips = rows.groupby(clip_columns)["score"].agg(["mean", "size"])
    clips = clips.sort_values(["mean", "size"], ascending=[not scale.lower_is_better, False])
    worst_clips = clips.head(WORST_CLIP_COUNT).reset_index()

    text_columns = [column for column in ("comment", "text") if column in rows]
    comments_by_clip = {
        clip: [text for column in text_columns for text in clip_rows[column] if text]
        for clip, clip_rows in rows.merge(worst_clips[clip_columns]).groupby(clip_columns)
    }
    clip_keys = zip(worst_clips["system"], worst_clips["utterance"], strict=True)
    return worst_clips.assign(comments=[comments_by_clip[clip] for clip in clip_keys])
