"""Admission rules: worker ids, the listener limit, and the questionnaire. Error messages are written for listeners."""

import re
import time
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from sikia.backends.errors import InputError
from sikia.db.listeners import count_active_listeners
from sikia.db.records import LinkKind
from sikia.listening.i18n import FALLBACK_LOCALE, load_builtin_strings, resolve_string
from sikia.listening.studies.model import PERSONAL_LABEL_PREFIX, StudyLink
from sikia.listening.studies.settings import StudySettings

# After this long without an answer, a listener no longer counts towards `max_listeners`, and their pending design
# cells are assigned to others. The listener can still resume.
INACTIVITY_TIMEOUT_S = 20 * 60
# Matches a placeholder that a crowdsourcing platform failed to substitute, such as {{%PROLIFIC_PID%}}.
UNFILLED_TEMPLATE_PATTERN = re.compile(r"[{}%$\[\]<>]")


def get_activity_cutoff() -> float:
    """Return the Unix time before which a listener's last activity counts as timed out."""
    return time.time() - INACTIVITY_TIMEOUT_S


def resolve_external_id(link: StudyLink, worker_id: str) -> str | None:
    """Return the id that identifies a listener across browsers, or None for an anonymous listener.

    The id is the label of a personal link or, in a crowdsourced study, the `worker_id` from the URL.

    Raises:
        InputError: The study requires a worker id, and `worker_id` is invalid or imitates a personal link's label.
    """
    if link.kind is LinkKind.PERSONAL:
        return link.label
    settings = link.study.settings
    if link.kind is LinkKind.PREVIEW or not settings.crowd.id_parameter:
        return None
    if worker_id.startswith(PERSONAL_LABEL_PREFIX):
        raise InputError("This id belongs to a personal link. Open that link instead.")
    if not is_valid_worker_id(worker_id) or "\0" in worker_id:  # PostgreSQL rejects NUL in a text parameter.
        raise InputError(resolve_string(settings.languages[0], settings.strings, "no_worker_id"))
    return worker_id


def is_valid_worker_id(text: str) -> bool:
    """Return whether `text` is non-blank and is not an unsubstituted placeholder. The listener's page mirrors this."""
    return bool(text.strip()) and not UNFILLED_TEMPLATE_PATTERN.search(text)


def is_study_full(connection: Connection, link: StudyLink) -> bool:
    """Return whether the study has reached `max_listeners`. The limit does not apply to the preview link."""
    max_listeners = link.study.settings.max_listeners
    if not max_listeners or link.kind is LinkKind.PREVIEW:
        return False
    return count_active_listeners(connection, link.study.id, active_since=get_activity_cutoff()) >= max_listeners


def parse_questionnaire(settings: StudySettings, raw_answers: Mapping[str, str]) -> dict[str, str]:
    """Return the questionnaire answers to store, by question id. Raise `InputError` if a required one is missing.

    The page sends a choice as its index. The choice's name is stored in one language, so that results can be grouped
    across page languages.
    """
    answers: dict[str, str] = {}
    for question_id in settings.about:
        raw_answer = raw_answers.get(question_id, "")
        choices = load_builtin_strings(FALLBACK_LOCALE).get(f"{question_id}_options")
        answers[question_id] = _get_choice(choices, raw_answer) if choices else raw_answer
    for question in settings.listener_questions:
        answers[question.id] = _get_choice(question.choice_names, raw_answers.get(question.id, ""))
        if not answers[question.id]:
            raise InputError("Answer every question about yourself first.")
    return answers


def is_qualified(settings: StudySettings, answers: Mapping[str, str]) -> bool:
    """Return whether each answer is in its question's `accept` list, where there is one."""
    return all(answers[question.id] in question.accept for question in settings.listener_questions if question.accept)


def _get_choice(choices: Sequence[str], index_text: str) -> str:
    """Return the choice at the decimal index `index_text`, or "" if that is not a valid index."""
    return {str(index): choice for index, choice in enumerate(choices)}.get(index_text, "")
