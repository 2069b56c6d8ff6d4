"""The study description that the listener's page loads before joining. It reveals no system, file or attention check.

The field names of these records are the JSON keys that the page reads.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from sikia.backends.errors import InputError
from sikia.db.database import Database
from sikia.db.listeners import find_listener_by_external_id
from sikia.db.records import LinkKind, Listener
from sikia.listening.i18n import LocaleStrings, resolve_string, resolve_strings
from sikia.listening.participation.eligibility import is_study_full, resolve_external_id
from sikia.listening.stimuli.signal_generation import (
    HEADPHONE_ROUND_COUNT,
    MAX_SETUP_STEP_BYTES,
    MAX_SETUP_STEP_DURATION_S,
)
from sikia.listening.studies.model import Study, StudyLink, get_study_link
from sikia.listening.studies.questions import ResponseForm
from sikia.listening.studies.settings import StudySettings

# Assumed times, for the duration estimate on the welcome screen.
WELCOME_SCREEN_DURATION_S = 45
CHOICE_RESPONSE_TIME_S = 3
SLIDER_RESPONSE_TIME_S = 6
WORD_MARKING_RESPONSE_TIME_S = 6
TRANSCRIPT_RESPONSE_TIME_S = 20


@dataclass(frozen=True)
class LocalisedQuestion:
    """A `TrialQuestion` in one language."""

    form: ResponseForm
    text: str
    labels: list[str]
    lowest: int
    """The score of the first label."""


@dataclass(frozen=True)
class QuestionnaireItem:
    """A question about the listener, in one language. If `choices` is empty, the answer is free text."""

    id: str
    text: str
    choices: list[str]
    is_required: bool


@dataclass(frozen=True)
class StudyInfo:
    """A study as seen through one link, in one language."""

    open: bool
    """Whether new listeners can join."""
    is_full: bool
    kind: LinkKind
    token: str | None
    """The token of the listener who has already started with this personal link or worker id."""
    language: str
    languages: dict[str, str]
    """The endonym of each available language, by language code."""
    strings: LocaleStrings
    minutes: int
    """The estimated duration of the test."""
    megabytes: float
    """The estimated size of the audio download."""
    about: list[QuestionnaireItem]
    comments: bool
    most_plays: int | None
    id_parameter: str
    questions: dict[str, LocalisedQuestion]
    """By question id."""


def get_study_info(
    database: Database, code: str, requested_languages: Sequence[str], query_parameters: Mapping[str, str] | None = None
) -> StudyInfo:
    """Describe the study behind the link `code`, without writing to the database.

    The language is that of a returning listener, or else the first of `requested_languages` that the study offers, or
    else the study's first language.

    Args:
        query_parameters: Those of the page's URL, which may include a worker id.
    """
    with database.open_connection() as connection:
        link = get_study_link(connection, code)
        returning_listener = _find_returning_listener(connection, link, query_parameters or {})
        is_full = is_study_full(connection, link)
    settings = link.study.settings
    candidate_languages = [returning_listener.language] if returning_listener else requested_languages
    language = next(
        (candidate for candidate in candidate_languages if candidate in settings.languages), settings.languages[0]
    )
    strings = resolve_strings(language, settings.strings)
    return StudyInfo(
        open=link.is_open,
        is_full=is_full,
        kind=link.kind,
        token=returning_listener.token if returning_listener else None,
        language=language,
        languages={locale: resolve_string(locale, settings.strings, "language_name") for locale in settings.languages},
        strings=strings,
        minutes=math.ceil(_estimate_duration_s(link.study) / 60),
        megabytes=math.ceil(_estimate_download_bytes(link.study) / 1e5) / 10,  # Rounded up to 0.1 MB.
        about=_build_questionnaire(settings, language, strings),
        comments=settings.comments,
        most_plays=settings.max_plays or settings.protocol.max_plays,
        id_parameter=settings.crowd.id_parameter,
        questions={
            question.id: LocalisedQuestion(
                question.form, question.text[language], question.labels[language], question.min_score
            )
            for question in [*settings.questions, settings.headphone_question]
        },
    )


def _find_returning_listener(
    connection: Connection, link: StudyLink, query_parameters: Mapping[str, str]
) -> Listener | None:
    """Return the listener whom the personal link or the worker id identifies, so that any browser can resume."""
    worker_id = query_parameters.get(link.study.settings.crowd.id_parameter, "").strip()
    with suppress(InputError):  # The page reports an invalid worker id itself.
        if external_id := resolve_external_id(link, worker_id):
            return find_listener_by_external_id(connection, link.study.id, external_id)
    return None


def _build_questionnaire(settings: StudySettings, language: str, strings: LocaleStrings) -> list[QuestionnaireItem]:
    required_items = [
        QuestionnaireItem(question.id, question.text[language], question.choices[language], is_required=True)
        for question in settings.listener_questions
    ]
    optional_items = [
        QuestionnaireItem(key, str(strings[key]), list(strings.get(f"{key}_options", [])), is_required=False)
        for key in settings.about
    ]
    return required_items + optional_items


def _estimate_duration_s(study: Study) -> float:
    """Estimate one listener's total time, assuming that each stimulus is played once."""
    response_times_s = {
        "scale": CHOICE_RESPONSE_TIME_S,
        "sliders": SLIDER_RESPONSE_TIME_S * len(study.conditions[0]),
        "text": TRANSCRIPT_RESPONSE_TIME_S,
        "words": WORD_MARKING_RESPONSE_TIME_S,
    }
    trial_response_time_s = sum(response_times_s[question.form] for question in study.settings.questions)
    total_utterance_duration_s = sum(utterance.duration_s for utterance in study.manifest.utterances.values())
    setup_s = _count_setup_steps(study) * (MAX_SETUP_STEP_DURATION_S + CHOICE_RESPONSE_TIME_S)
    responding_s = _count_speech_trials(study) * trial_response_time_s
    listening_s = _compute_stimuli_per_utterance(study) * total_utterance_duration_s
    return WELCOME_SCREEN_DURATION_S + setup_s + responding_s + listening_s


def _estimate_download_bytes(study: Study) -> float:
    total_utterance_bytes = sum(utterance.flac_size_bytes for utterance in study.manifest.utterances.values())
    speech_bytes = _compute_stimuli_per_utterance(study) * total_utterance_bytes
    return _count_setup_steps(study) * MAX_SETUP_STEP_BYTES + speech_bytes


def _count_speech_trials(study: Study) -> int:
    settings = study.settings
    return study.test_trial_count + study.practice_trial_count + settings.attention_checks + settings.repeats


def _compute_stimuli_per_utterance(study: Study) -> float:
    """Return the mean number of stimuli that one listener hears of each utterance."""
    stimuli_per_trial = len(study.conditions[0])
    if study.settings.protocol.shows_reference:
        stimuli_per_trial += 1
    return _count_speech_trials(study) * stimuli_per_trial / len(study.manifest.utterances)


def _count_setup_steps(study: Study) -> int:
    step_count = 1 if study.settings.volume_step else 0
    if study.settings.headphone_check:
        step_count += 1 + HEADPHONE_ROUND_COUNT  # The example, then the rounds.
    return step_count
