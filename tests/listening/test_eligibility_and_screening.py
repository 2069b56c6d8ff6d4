"""Which listeners are admitted, whose ratings count, and how the report describes both."""

import json

import pytest

from sikia.backends.errors import InputError, NotFoundError
from sikia.db.listeners import list_listeners
from sikia.db.records import ExclusionCategory, HeadphoneRound, RejectionReason, StudyState, TrialRole
from sikia.listening.analysis.report_data import build_study_report
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.participation import eligibility
from sikia.listening.participation.schemas import AnswerRequest, Completion
from sikia.listening.participation.service import StudyClosedError, get_trial_audio, resume_session, submit_answer
from sikia.listening.participation.study_info import get_study_info
from sikia.listening.studies.invitations import ensure_personal_links
from sikia.listening.studies.management import set_listener_exclusion, set_study_state
from sikia.listening.studies.progress import get_results_version, get_study_progress
from tests.helpers.factories import (
    SYSTEMS,
    create_tone_study,
    get_listener_trials,
    join_new_listener,
    simulate_listener,
)
from tests.helpers.released_databases import read_current_export

LANGUAGE_QUESTION = {
    "id": "native",
    "text": "First language?",
    "choices": ["Swahili", "Gusii", "Other"],
    "accept": ["Swahili", "Gusii"],
}
UNPLAYABLE_ANSWER = AnswerRequest(unplayable=True)


def build_report(database, study, private=True):
    return build_study_report(load_study_responses(database, study.name), private)


def get_warning_text(database, study):
    return " ".join(build_report(database, study).warnings)


@pytest.mark.parametrize("worker_id", ["", "{{%PROLIFIC_PID%}}", "${workerId}"])
def test_join_study_rejects_missing_or_placeholder_worker_id(database, tmp_path, worker_id):
    _, code = create_tone_study(database, tmp_path, crowd={"id_parameter": "PID"})
    with pytest.raises(InputError, match="worker id"):
        join_new_listener(database, code, external_id=worker_id)


def test_join_study_rejects_worker_id_that_imitates_personal_link(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, crowd={"id_parameter": "PID"})
    ensure_personal_links(database, study.name, 1)
    with pytest.raises(InputError, match="personal link"):
        join_new_listener(database, code, external_id="invited-0001")


def test_join_study_admits_listener_to_full_study_after_timeout(any_database, tmp_path, monkeypatch):
    study, code = create_tone_study(any_database, tmp_path, most_listeners=2)
    simulate_listener(any_database, study, code)
    join_new_listener(any_database, code)
    with pytest.raises(StudyClosedError, match="enough"):
        join_new_listener(any_database, code)
    monkeypatch.setattr(eligibility, "INACTIVITY_TIMEOUT_S", 0)
    assert len(join_new_listener(any_database, code).trials) == 4


def test_study_info_lists_choices_without_revealing_accepted_ones(database, tmp_path):
    _, code = create_tone_study(database, tmp_path, listener_questions=[LANGUAGE_QUESTION])
    (item,) = get_study_info(database, code, []).about
    assert vars(item) == {
        "id": "native",
        "text": "First language?",
        "choices": ["Swahili", "Gusii", "Other"],
        "is_required": True,
    }


def test_join_study_requires_answer_to_listener_question(database, tmp_path):
    _, code = create_tone_study(database, tmp_path, listener_questions=[LANGUAGE_QUESTION])
    with pytest.raises(InputError, match="Answer every question"):
        join_new_listener(database, code)


def test_join_study_rejects_unqualified_listener(any_database, tmp_path):
    _, code = create_tone_study(any_database, tmp_path, listener_questions=[LANGUAGE_QUESTION])
    session = join_new_listener(any_database, code, about={"native": "2"})
    assert session.completion == Completion(refusal=RejectionReason.NOT_QUALIFIED)
    assert session.trials == []


def test_submit_answer_rejects_listener_at_second_wrong_headphone_round(any_database, tmp_path):
    def choose_wrong_burst(trial):
        return trial.correct_burst % 3 + 1 if isinstance(trial, HeadphoneRound) else 3

    study, code = create_tone_study(any_database, tmp_path, headphone_check=True)
    session = resume_session(any_database, code, simulate_listener(any_database, study, code, choose_wrong_burst).token)
    assert session.completion == Completion(refusal=RejectionReason.NO_HEADPHONES)
    assert session.answered == 3  # The example and two rounds.


def test_submit_answer_withholds_completion_code_when_nothing_is_played(any_database, tmp_path):
    crowd = {"id_parameter": "PID", "completion_code": "DONE42"}
    study, code = create_tone_study(any_database, tmp_path, sentence_count=6, attention_checks=1, crowd=crowd)
    token = join_new_listener(any_database, code, external_id="worker").token
    position = 0
    while not (completion := submit_answer(any_database, code, token, position, UNPLAYABLE_ANSWER)):
        position += 1
    assert completion == Completion(refusal=RejectionReason.NOT_PLAYED)
    assert resume_session(any_database, code, token).completion == completion
    assert len(load_study_responses(any_database, study.name).exclusion_reasons) == 1


def test_rejected_worker_gets_screened_out_code_and_redirect(database, tmp_path):
    crowd = {
        "completion_code": "DONE42",
        "redirect": "https://example.org/done",
        "screened_out_code": "OUT42",
        "screened_out_redirect": "https://example.org/out",
    }
    _, code = create_tone_study(database, tmp_path, listener_questions=[LANGUAGE_QUESTION], crowd=crowd)
    completion = join_new_listener(database, code, about={"native": "2"}).completion
    assert completion == Completion("OUT42", "https://example.org/out", RejectionReason.NOT_QUALIFIED)


@pytest.fixture
def unplayed_session(database, tmp_path):
    """The link code and token of a listener who was rejected at the first of four retries, at position 4."""
    _, code = create_tone_study(database, tmp_path)
    token = join_new_listener(database, code).token
    for position in range(5):
        submit_answer(database, code, token, position, UNPLAYABLE_ANSWER)
    return code, token


def test_submit_answer_returns_rejection_for_answer_queued_after_it(database, unplayed_session):
    completion = submit_answer(database, *unplayed_session, 5, UNPLAYABLE_ANSWER)
    assert completion == Completion(refusal=RejectionReason.NOT_PLAYED)


def test_get_trial_audio_explains_rejection(database, unplayed_session):
    with pytest.raises(NotFoundError, match="Too many clips did not play"):
        get_trial_audio(database, *unplayed_session, position=5, slot=1)


def test_retry_carries_play_count_of_its_first_presentation(any_database, tmp_path):
    _, code = create_tone_study(any_database, tmp_path, test="transcription", lang="sw")
    token = join_new_listener(any_database, code).token
    for position, play_count in enumerate([2, 0, 1]):
        submit_answer(any_database, code, token, position, AnswerRequest(unplayable=True, plays=play_count))
    assert [trial.plays_used for trial in resume_session(any_database, code, token).trials] == [0, 0, 0, 0, 2, 0, 1]


def test_screening_fails_attention_check_that_is_skipped_twice(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, sentence_count=8, attention_checks=1)
    session = join_new_listener(database, code)
    for position in range(9):  # Seven test trials, the attention check and its retry.
        trial = get_listener_trials(database, study, session.token)[position]
        answer = UNPLAYABLE_ANSWER if trial.role is TrialRole.ATTENTION else AnswerRequest(responses={"naturalness": 3})
        submit_answer(database, code, session.token, position, answer)
    exclusion_reasons = load_study_responses(database, study.name).exclusion_reasons
    assert exclusion_reasons == {session.name: "failed 1 of 1 attention checks"}


@pytest.mark.parametrize(("test", "response"), [("mos", 3), ("preference", -1)])
def test_report_warns_of_straight_lining(database, tmp_path, test, response):
    study, code = create_tone_study(database, tmp_path, sentence_count=8, test=test)
    assert simulate_listener(database, study, code, lambda _: response).name in get_warning_text(database, study)


def test_report_describes_panel_questionnaire_and_exclusions(database, tmp_path):
    def rate_by_system(trial):
        return 2 + SYSTEMS.index(trial.systems[0])

    study, code = create_tone_study(database, tmp_path, sentence_count=8, listener_questions=[LANGUAGE_QUESTION])
    join_new_listener(database, code, about={"native": "2"})
    attentive_names = [
        simulate_listener(database, study, code, rate_by_system, about={"native": choice_index}).name
        for choice_index in ("0", "0", "1")
    ]
    straightliner_name = simulate_listener(database, study, code, about={"native": "1"}).name
    warning_text = get_warning_text(database, study)
    assert [name for name in (*attentive_names, straightliner_name) if name in warning_text] == [straightliner_name]

    set_listener_exclusion(database, study.name, straightliner_name, "gave one answer")
    report = build_report(database, study)
    assert report.exclusion_reasons == {straightliner_name: "by the organiser: gave one answer"}
    assert set(report.sections[0].breakdowns["native"]["group"]) == {"Swahili", "Gusii"}
    for phrase in (
        "“Swahili” or “Gusii”",
        "1 did not",
        "Of 4 listeners",
        "the organisers excluded 1 listener",
        "Swahili (2), Gusii (1)",
    ):
        assert phrase in report.methods


def test_set_listener_exclusion_is_reversible(any_database, tmp_path):
    study, code = create_tone_study(any_database, tmp_path)
    listener_name = simulate_listener(any_database, study, code).name
    for reason, rating_count in [("gave one answer", 0), (None, 4)]:
        set_listener_exclusion(any_database, study.name, listener_name, reason)
        assert len(load_study_responses(any_database, study.name).get_ratings().frame) == rating_count


@pytest.mark.parametrize(
    ("options", "expected_reason", "expected_category"),
    [
        (["--reason", "Amina phoned"], "Amina phoned", ExclusionCategory.OTHER),
        (["--category", "test", "--reason", "Amina phoned"], "Amina phoned", ExclusionCategory.TEST),
        (["--category", "inattentive"], "inattentive answers", ExclusionCategory.INATTENTIVE),
    ],
)
def test_exclude_command_stores_category_beside_reason(
    database, cli, tmp_path, options, expected_reason, expected_category
):
    study, code = create_tone_study(database, tmp_path)
    cli("study", "exclude", study.name, join_new_listener(database, code).name, *options)
    with database.open_connection() as connection:
        (listener,) = list_listeners(connection, study.id)
    assert (listener.exclusion_reason, listener.exclusion_category) == (expected_reason, expected_category)


@pytest.mark.parametrize(
    ("choice_index", "score", "expected_text", "is_excluded"),
    [
        ("0", 1, "back in the results", False),
        ("0", 5, "failed 1 of 1 attention checks", True),
        ("2", 1, "were not accepted", True),
    ],
)
def test_include_command_says_whether_rule_still_excludes(
    database, cli, tmp_path, choice_index, score, expected_text, is_excluded
):
    study, code = create_tone_study(database, tmp_path, attention_checks=1, listener_questions=[LANGUAGE_QUESTION])
    listener_name = simulate_listener(database, study, code, lambda _: score, about={"native": choice_index}).name
    set_listener_exclusion(database, study.name, listener_name, "")
    assert expected_text in cli("study", "include", study.name, listener_name).stdout
    assert (
        json.loads(cli("study", "include", study.name, listener_name, "--json").stdout)["still_excluded"] is is_excluded
    )


def test_study_progress_leaves_out_listeners_whom_rules_exclude(database, tmp_path):
    settings = {"attention_checks": 1, "listener_questions": [LANGUAGE_QUESTION]}
    study, code = create_tone_study(database, tmp_path, SYSTEMS[:1], **settings)
    # One listener passes the attention check, two fail it, and one is turned away. Each test has three test trials.
    for choice_index, score in [("0", 1), ("0", 5), ("0", 5), ("2", 1)]:
        simulate_listener(database, study, code, lambda _, score=score: score, about={"native": choice_index})
    assert get_study_progress(database, study).to_json() == {
        "turned_away": 1,
        "joined": 3,
        "finished": 3,
        "active": 0,
        "excluded": 2,
        "counted": 1,
        "trials": 3,
        "fewest_per_cell": 0,
        "most_per_cell": 1,
    }


def test_results_version_changes_with_reason_and_category(database, tmp_path):
    study, code = create_tone_study(database, tmp_path)
    listener_name = simulate_listener(database, study, code).name
    versions = {get_results_version(database, study)}
    for reason, category in [("a", "other"), ("b", "other"), ("b", "test")]:
        set_listener_exclusion(database, study.name, listener_name, reason, category=ExclusionCategory(category))
        versions.add(get_results_version(database, study))
    assert len(versions) == 4


@pytest.fixture
def published_study(database, tmp_path):
    """A published study, its link code, and the session of a listener whose last answer is outstanding."""
    study, code = create_tone_study(database, tmp_path)
    simulate_listener(database, study, code)
    late_session = simulate_listener(database, study, code, stop_after=3)
    for state in (StudyState.CLOSED, StudyState.PUBLISHED):
        set_study_state(database, study.name, state)
    return study, code, late_session


def test_published_results_ignore_late_answer(database, published_study):
    study, code, late_session = published_study
    original_report = build_report(database, study, private=False)
    submit_answer(database, code, late_session.token, 3, AnswerRequest(responses={"naturalness": 1}))
    set_study_state(database, study.name, StudyState.PUBLISHED)
    report = build_report(database, study, private=False)
    assert report.methods == original_report.methods
    assert report.sections[0].summary.systems.equals(original_report.sections[0].summary.systems)


def test_late_answer_is_reported_to_organiser_and_exported(database, published_study):
    study, code, late_session = published_study
    submit_answer(database, code, late_session.token, 3, AnswerRequest(responses={"naturalness": 1}))
    assert "after publishing: 1." in get_warning_text(database, study)
    assert len(read_current_export(database, study.name, "every-answer.csv")) == 8


def test_set_listener_exclusion_rejects_published_study(database, published_study):
    study, _, late_session = published_study
    with pytest.raises(InputError, match="published"):
        set_listener_exclusion(database, study.name, late_session.name, "late")
