"""The operations behind the listener routes: join, resume, fetch audio, answer and withdraw.

Each takes the `code` of an invitation link and, after joining, the listener's secret `token`; an unknown code or token
raises `NotFoundError`. Return values are blinded, and error messages are written for listeners.
"""

import logging
import secrets
from dataclasses import replace

from sqlalchemy import Connection

from sikia.backends.errors import NotFoundError, SikiaError
from sikia.db import listeners, studies, tombstones, trials
from sikia.db.database import Database
from sikia.db.records import (
    HeadphoneRound,
    LinkKind,
    Listener,
    NewListener,
    Rating,
    RejectionReason,
    SpeechTrial,
    Trial,
    TrialResult,
    TrialRole,
)
from sikia.listening.i18n import resolve_string
from sikia.listening.participation import eligibility
from sikia.listening.participation.blinding import blind_trial, load_blinded_audio
from sikia.listening.participation.schemas import (
    ALREADY_TOOK_PART,
    AnswerRequest,
    Completion,
    JoinRequest,
    ListenerSession,
)
from sikia.listening.participation.trial_assignment import assign_trials
from sikia.listening.stimuli.signal_generation import HEADPHONE_ROUND_COUNT
from sikia.listening.studies.auto_close import schedule_stopping_check, wait_for_stopping_check
from sikia.listening.studies.listener_deletion import erase_listener
from sikia.listening.studies.model import Study, StudyLink, get_study_link
from sikia.listening.studies.protocols import QuestionResponse

logger = logging.getLogger("sikia")

# A listener is rejected when the trials that failed to play twice exceed this fraction of the test trials.
MAX_UNPLAYED_RATIO = 0.2


class StudyClosedError(SikiaError):
    """The study is not open, or has reached its listener limit."""


class AnswerConflictError(SikiaError):
    """An answer arrived out of order, or its trial already has a different answer."""


def join_study(database: Database, code: str, request: JoinRequest) -> ListenerSession:
    """Enrol a new listener and assign their trials.

    Idempotent: a listener who is known by token, personal link or worker id gets their existing session, in any state
    of the study. An id that `erase_listener` blocked gets an ended session, and nothing is stored.

    Raises:
        StudyClosedError: The listener is new, and the study is not open or is full.
        InputError: The worker id or a required questionnaire answer is missing.
    """
    with database.open_connection() as connection:
        study = get_study_link(connection, code).study
    wait_for_stopping_check(database, study)
    with database.begin_transaction() as connection:
        # The lock serialises joins, so that each assignment sees the cells of all earlier ones.
        studies.lock_study_row(connection, study.id)
        link = get_study_link(connection, code)  # Read again: the study may have changed before the lock.
        listener = listeners.find_listener_by_token(connection, link.study.id, request.token)
        if not listener:
            external_id = eligibility.resolve_external_id(link, request.external_id)
            if external_id:
                listener = listeners.find_listener_by_external_id(connection, link.study.id, external_id)
                if not listener and tombstones.is_external_id_blocked(connection, link.study.id, external_id):
                    return _build_blocked_session(link.study, request)
            listener = listener or _enrol_listener(connection, link, request, external_id)
        return _build_session(connection, link.study, listener)


def resume_session(database: Database, code: str, token: str) -> ListenerSession:
    """Return the current session of the listener with `token`."""
    with database.open_connection() as connection:
        study = get_study_link(connection, code).study
        return _build_session(connection, study, _get_listener(connection, study, token))


def get_trial_audio(database: Database, code: str, token: str, position: int, slot: int) -> bytes:
    """Return the blinded FLAC file in `slot` of the listener's trial at `position`. See `load_blinded_audio`.

    Raises:
        StudyClosedError: The listener has finished, and the study is not open.
    """
    with database.open_connection() as connection:
        link = get_study_link(connection, code)
        listener = _get_listener(connection, link.study, token)
        if listener.rejection_reason:
            raise NotFoundError(
                resolve_string(listener.language, link.study.settings.strings, listener.rejection_reason)
            )
        if listener.has_finished:
            _validate_link_open(link)
        return load_blinded_audio(connection, link.study, _get_trial(connection, listener, position), slot)


def submit_answer(database: Database, code: str, token: str, position: int, answer: AnswerRequest) -> Completion | None:
    """Store the answer to the trial at `position`, exactly once and in trial order.

    A retransmission with the same `answer.answer_id` succeeds and changes nothing. Answers are accepted in any state of
    the study. The page does not wait for replies, so answers can follow a rejection: they are discarded.

    Returns:
        The completion if the listener's test has ended, otherwise None.

    Raises:
        AnswerConflictError: An earlier trial is unanswered, or this trial has a different answer.
        InputError: A response is missing or out of range.
    """
    with database.begin_transaction() as connection:
        study = get_study_link(connection, code).study
        listener = _get_listener(connection, study, token)
        if not listener.rejection_reason:
            _store_answer(connection, study, listener, position, answer)
        completion = _get_completion(study, _get_listener(connection, study, token))
    schedule_stopping_check(database, study)
    return completion


def withdraw_listener(database: Database, code: str, token: str) -> None:
    """Delete the listener with `token` and their answers. Idempotent. See `erase_listener`."""
    with database.open_connection() as connection:
        study = get_study_link(connection, code).study
        listener = listeners.find_listener_by_token(connection, study.id, token)
    if listener:
        erase_listener(database, study, listener)


def _enrol_listener(connection: Connection, link: StudyLink, request: JoinRequest, external_id: str | None) -> Listener:
    """Insert a listener with their trials. One whom the questionnaire disqualifies is stored as rejected."""
    _validate_link_open(link)
    if eligibility.is_study_full(connection, link):
        raise StudyClosedError("This test has enough listeners.")
    study = link.study
    new_listener = NewListener(
        name="L" + secrets.token_hex(5),
        token=request.token,
        external_id=external_id,
        is_preview=link.kind is LinkKind.PREVIEW,
        language=_select_language(study, request),
        about=eligibility.parse_questionnaire(study.settings, request.about),
    )
    if not eligibility.is_qualified(study.settings, new_listener.about):
        listener = listeners.insert_listener(connection, study.id, new_listener, trial_count=0)
        listeners.reject_listener(connection, listener.id, RejectionReason.NOT_QUALIFIED)
        return _get_listener(connection, study, request.token)

    assigned_trials = assign_trials(
        study,
        rating_counts=trials.count_ratings_per_cell(connection, study.id, eligibility.get_activity_cutoff()),
        listener_index=listeners.count_listeners(connection, study.id),
        ranking=_query_system_ranking(connection, study),
    )
    listener = listeners.insert_listener(connection, study.id, new_listener, len(assigned_trials))
    trials.insert_trials(connection, listener.id, assigned_trials)
    logger.info("A listener joined study %d.", study.id)
    return listener


def _query_system_ranking(connection: Connection, study: Study) -> list[str]:
    """Return the rated systems from worst to best on the first scale, or [] if practice trials need no ranking."""
    if not study.practice_trial_count or study.settings.protocol.is_paired:
        return []
    scale = study.rating_scales[0]
    systems = trials.list_systems_by_mean_score(connection, study.id, scale.id)
    return systems[::-1] if scale.lower_is_better else systems


def _store_answer(
    connection: Connection, study: Study, listener: Listener, position: int, answer: AnswerRequest
) -> None:
    trial = _get_trial(connection, listener, position)
    if position > listener.answered_count:
        raise AnswerConflictError("An earlier answer has not arrived yet.")
    result = _build_trial_result(study, listener, trial, answer)
    if trials.save_trial_result(connection, listener.id, position, result):
        _update_remaining_trials(connection, study, listener, trial, result)
    elif not trials.is_duplicate_result(connection, listener.id, position, result):
        raise AnswerConflictError("This trial was answered in another window.")


def _build_trial_result(study: Study, listener: Listener, trial: Trial, answer: AnswerRequest) -> TrialResult:
    """Validate and score `answer`. A preview's responses are validated too, but its ratings are discarded."""
    ratings: list[Rating] = []
    chosen_burst = None
    if isinstance(trial, SpeechTrial) and not answer.unplayable:
        ratings = _compute_ratings(study, trial, answer)
    if isinstance(trial, HeadphoneRound) and not answer.unplayable:
        question = study.settings.headphone_question
        chosen_burst = question.parse_score(answer.responses.get(question.id))
    return TrialResult(
        answer_id=answer.answer_id,
        ratings=() if listener.is_preview else tuple(ratings),
        chosen_burst=chosen_burst,
        is_unplayable=answer.unplayable,
        comment=answer.comment,
        play_count=answer.plays,
        response_time_s=answer.seconds,
    )


def _compute_ratings(study: Study, trial: SpeechTrial, answer: AnswerRequest) -> list[Rating]:
    ratings = []
    for question in study.settings.questions:
        response = QuestionResponse(
            systems=trial.systems,
            question=question,
            value=answer.responses.get(question.id),
            reference_text=study.manifest.utterances[trial.utterance].text,
            error_rate_scorer=study.error_rate_scorer,
        )
        ratings += study.settings.protocol.compute_ratings(response)
    return ratings


def _update_remaining_trials(
    connection: Connection, study: Study, listener: Listener, trial: Trial, result: TrialResult
) -> None:
    """Append a retry of an unplayable trial, or reject a listener who failed the headphone check or too many retries.

    `listener` is the record from before `result` was stored.
    """
    if isinstance(trial, HeadphoneRound):
        max_failed_round_count = HEADPHONE_ROUND_COUNT - study.settings.screening.min_headphone_answers
        if trials.count_failed_headphone_rounds(connection, listener.id) > max_failed_round_count:
            listeners.reject_listener(connection, listener.id, RejectionReason.NO_HEADPHONES)
    elif isinstance(trial, SpeechTrial) and result.is_unplayable and trial.role is not TrialRole.PRACTICE:
        if not trial.is_retry:
            trials.append_trial(connection, listener.id, replace(trial, is_retry=True))
        elif trials.count_failed_retries(connection, listener.id) > MAX_UNPLAYED_RATIO * study.test_trial_count:
            listeners.reject_listener(connection, listener.id, RejectionReason.NOT_PLAYED)
    elif listener.answered_count + 1 == listener.trial_count:
        logger.info("A listener finished study %d.", study.id)


def _validate_link_open(link: StudyLink) -> None:
    if not link.is_open:
        raise StudyClosedError("This test is not open.")


def _get_listener(connection: Connection, study: Study, token: str) -> Listener:
    if listener := listeners.find_listener_by_token(connection, study.id, token):
        return listener
    raise NotFoundError("This listener is not known.")


def _get_trial(connection: Connection, listener: Listener, position: int) -> Trial:
    if 0 <= position < listener.trial_count:
        return trials.get_trial(connection, listener.id, position)
    raise NotFoundError("There is no such trial.")


def _build_session(connection: Connection, study: Study, listener: Listener) -> ListenerSession:
    play_counts = trials.get_unplayable_play_counts(connection, listener.id)
    return ListenerSession(
        token=listener.token,
        name=listener.name,
        language=listener.language,
        answered=listener.answered_count,
        trials=[blind_trial(study, trial, play_counts) for trial in trials.list_trials(connection, listener.id)],
        completion=_get_completion(study, listener),
    )


def _build_blocked_session(study: Study, request: JoinRequest) -> ListenerSession:
    crowd = study.settings.crowd
    return ListenerSession(
        token=request.token,
        name="",
        language=_select_language(study, request),
        answered=0,
        trials=[],
        completion=Completion(crowd.screened_out_code, crowd.screened_out_redirect, ALREADY_TOOK_PART),
    )


def _select_language(study: Study, request: JoinRequest) -> str:
    languages = study.settings.languages
    return request.language if request.language in languages else languages[0]


def _get_completion(study: Study, listener: Listener) -> Completion | None:
    crowd = study.settings.crowd
    if listener.rejection_reason:
        return Completion(crowd.screened_out_code, crowd.screened_out_redirect, listener.rejection_reason)
    return Completion(crowd.completion_code, crowd.redirect) if listener.has_finished else None
