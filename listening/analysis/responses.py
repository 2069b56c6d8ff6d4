"""Load a study's responses from the database into data frames."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from sqlalchemy import Connection

from sikia.db.database import Database
from sikia.db.listeners import list_listeners
from sikia.db.records import AnswerRow, ExclusionCategory, RejectionReason, TrialRole
from sikia.db.studies import list_stimulus_metadata
from sikia.db.trials import list_answer_rows
from sikia.listening.analysis.ratings import Ratings, SequentialPlan
from sikia.listening.analysis.screening import RuleViolation, find_rule_violations
from sikia.listening.analysis.sequential_boundary import SequentialBoundary
from sikia.listening.studies.model import Study, get_study

_NUMERIC_COLUMN_TYPES = {
    "score": float,
    "correct_burst": float,
    "chosen_burst": float,
    "answered_at": float,
    "unplayable": bool,
    "is_retry": bool,
}
_TEXT_COLUMNS = ["role", "utterance", "system", "against", "question", "text", "comment"]
# The space keeps this column of `StudyResponses.listeners` apart from every valid id of a listener question.
_CATEGORY_COLUMN = "exclusion category"


@dataclass(frozen=True)
class ParticipationCounts:
    """The counts that every interface shows. None includes previews, or listeners who deleted their answers."""

    turned_away_count: int
    """People whose questionnaire answers made them ineligible. No other count includes them."""
    started_count: int
    finished_count: int
    """Listeners who answered every trial without being rejected, even if they are excluded."""
    excluded_count: int
    """Listeners whom a screening rule or the organiser excludes."""
    counted_listener_count: int
    """Listeners who have a rating in the results."""
    counted_trial_count: int
    """Test trials that have a rating in the results."""
    rating_count: int
    """Ratings in the results. A trial gives one per scale, and in a slider test one per scale and clip."""
    answered_trial_count: int
    """Test trials that have a rating, including those of excluded listeners and those after publication."""


@dataclass(frozen=True)
class StudyResponses:
    study: Study
    rows: pd.DataFrame
    """One row per `AnswerRow`, for trials of every role.

    Adds the utterance's `category`. The trial's systems become `shown` (comma-separated, in presentation order) and
    `last_shown`.
    """
    listeners: pd.DataFrame
    """Indexed by listener name, with one extra column per listener question."""
    clips: pd.DataFrame
    """The preprocessing metadata and provenance of each stimulus."""
    late_rows: pd.DataFrame
    """The responses that arrived after the results were published, like `rows`. No result includes them."""

    @cached_property
    def participants(self) -> pd.DataFrame:
        """The rows of `listeners` that passed the questionnaire."""
        return self.listeners[self.listeners["refusal"] != RejectionReason.NOT_QUALIFIED]

    @cached_property
    def rule_violations(self) -> list[RuleViolation]:
        return find_rule_violations(self.rows, self.listeners, self.study)

    @property
    def rule_exclusion_reasons(self) -> dict[str, str]:
        """Why the screening rules exclude each listener, by name. The organiser cannot undo these exclusions."""
        return self._join_reasons({})

    @property
    def exclusion_categories(self) -> dict[str, ExclusionCategory]:
        """The fixed category of each of the organiser's exclusions, by listener name."""
        return {
            str(name): ExclusionCategory(value) for name, value in self._manual_exclusions[_CATEGORY_COLUMN].items()
        }

    @cached_property
    def exclusion_reasons(self) -> dict[str, str]:
        """The reasons for every exclusion, by listener name. Private: they include the organiser's free text."""
        return self._join_reasons(self._manual_exclusions["excluded_for"].to_dict())

    @property
    def public_exclusion_reasons(self) -> dict[str, str]:
        """`exclusion_reasons`, with each free-text reason replaced by its category."""
        return self._join_reasons(self.exclusion_categories)

    @cached_property
    def counts(self) -> ParticipationCounts:
        ratings = self.get_ratings().frame
        return ParticipationCounts(
            turned_away_count=len(self.listeners) - len(self.participants),
            started_count=len(self.participants),
            finished_count=int(self.participants["has_finished"].sum()),
            excluded_count=len(self.exclusion_reasons),
            counted_listener_count=ratings["listener"].nunique(),
            counted_trial_count=count_trials(ratings),
            rating_count=len(ratings),
            answered_trial_count=sum(count_trials(_select_test_ratings(rows)) for rows in (self.rows, self.late_rows)),
        )

    def get_ratings(self, screened: bool = True) -> Ratings:
        """Return the scores of test trials, without the excluded listeners if `screened`."""
        rows = _select_test_ratings(self.rows)
        warnings = []
        if screened and self.exclusion_reasons:
            rows = rows[~rows["listener"].isin(list(self.exclusion_reasons))]
            excluded_count = len(self.exclusion_reasons)
            warnings = [f"{excluded_count} of the listeners {'is' if excluded_count == 1 else 'are'} excluded."]
        return Ratings(rows, self.study.rating_scales, warnings, plan=get_sequential_plan(self.study))

    @property
    def _manual_exclusions(self) -> pd.DataFrame:
        return self.participants[self.participants["excluded_for"] != ""]

    def _join_reasons(self, manual_reasons: Mapping[str, str]) -> dict[str, str]:
        """Return each listener's rule violations and entry in `manual_reasons`, joined by semicolons."""
        reasons = defaultdict(list)
        for violation in self.rule_violations:
            reasons[violation.listener].append(violation.reason)
        for listener, reason in manual_reasons.items():
            reasons[listener].append(f"by the organiser: {reason}")
        return {listener: "; ".join(listener_reasons) for listener, listener_reasons in reasons.items()}


def count_trials(rows: pd.DataFrame) -> int:
    """Count the distinct trials in a subset of `StudyResponses.rows`, which can have several rows per trial."""
    return len(rows.drop_duplicates(["listener", "position"]))


def _select_test_ratings(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[(rows["role"] == TrialRole.TEST) & rows["score"].notna()]


def get_sequential_plan(study: Study) -> SequentialPlan | None:
    """Return the plan of `study`, or None if its analysis is fixed-sample."""
    settings = study.settings
    if not settings.planned_listeners:
        return None
    ratings_per_trial = len(study.conditions[0]) if settings.protocol.has_sliders else 1
    return SequentialPlan(SequentialBoundary(settings.planned_listeners), study.test_trial_count * ratings_per_trial)


def load_study_responses(database: Database, name: str) -> StudyResponses:
    """Load the responses of the study called `name`. Raise `NotFoundError` if there is no such study."""
    with database.open_connection() as connection:
        return query_study_responses(connection, get_study(connection, name))


def query_study_responses(connection: Connection, study: Study) -> StudyResponses:
    """Load the responses of `study` inside the caller's connection or transaction."""
    clips = pd.DataFrame(list_stimulus_metadata(connection, study.id))
    rows = _query_response_rows(connection, study)
    listeners = _query_listeners(connection, study)
    is_late = rows["answered_at"] > (study.published_at or math.inf)
    # A listener with a late response had neither finished nor been rejected when the results were published.
    listeners.loc[rows.loc[is_late, "listener"].unique(), ["has_finished", "refusal"]] = (False, "")
    return StudyResponses(study, rows[~is_late], listeners, clips, late_rows=rows[is_late])


def _query_response_rows(connection: Connection, study: Study) -> pd.DataFrame:
    rows = pd.DataFrame(list_answer_rows(connection, study.id), columns=AnswerRow._fields)
    rows = rows.astype(_NUMERIC_COLUMN_TYPES)
    rows[_TEXT_COLUMNS] = rows[_TEXT_COLUMNS].fillna("").astype(str)
    categories = {utterance_id: utterance.category for utterance_id, utterance in study.manifest.utterances.items()}
    # Volume and headphone trials have no systems.
    trial_systems = [systems or [""] for systems in rows.pop("systems")]
    return rows.assign(
        category=rows["utterance"].map(categories),
        shown=[", ".join(systems) for systems in trial_systems],
        last_shown=[systems[-1] for systems in trial_systems],
    )


def _query_listeners(connection: Connection, study: Study) -> pd.DataFrame:
    question_ids = study.settings.listener_columns
    rows = [
        [
            listener.name,
            listener.external_id,
            listener.language,
            listener.has_finished and not listener.rejection_reason,
            listener.rejection_reason or "",
            listener.exclusion_reason or "",
            listener.exclusion_category or "",
            *(listener.about.get(question_id, "") for question_id in question_ids),
        ]
        for listener in list_listeners(connection, study.id)
    ]
    # A listener question is not allowed to use the name of a fixed column as its id.
    columns = ["name", "external_id", "language", "has_finished", "refusal", "excluded_for", _CATEGORY_COLUMN]
    return pd.DataFrame(rows, columns=[*columns, *question_ids]).set_index("name")
