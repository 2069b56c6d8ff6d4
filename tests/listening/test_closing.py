"""Closing a study, by the organiser or by `close_when_enough`."""

import json
from contextlib import closing

import pytest

from sikia.backends.errors import InputError
from sikia.db.database import Database
from sikia.db.records import StudyState
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.participation import service
from sikia.listening.participation.schemas import AnswerRequest, Completion
from sikia.listening.participation.service import StudyClosedError, get_trial_audio, resume_session, submit_answer
from sikia.listening.participation.study_info import get_study_info
from sikia.listening.studies import auto_close
from sikia.listening.studies.invitations import ensure_personal_links
from sikia.listening.studies.management import load_study, revise_study, set_study_state
from sikia.listening.studies.progress import get_stopping_advice
from tests.helpers.factories import create_tone_study, join_new_listener, simulate_listener
from tests.helpers.released_databases import open_released_database

ANSWER = AnswerRequest(responses={"naturalness": 3})
CROWD = {"id_parameter": "PID", "completion_code": "DONE42"}
# A complete plan has enough listeners, whatever the ratings are.
AUTO_CLOSE = {"planned_listeners": 2, "close_when_enough": True}


def wait_for_background_checks():
    auto_close._executor.submit(lambda: None).result()


def get_state(database, study):
    wait_for_background_checks()
    return load_study(database, study.name).state


def complete_plan(database, study, code):
    for _ in range(AUTO_CLOSE["planned_listeners"]):
        simulate_listener(database, study, code)
    wait_for_background_checks()


@pytest.mark.parametrize("states", [[StudyState.CLOSED], [StudyState.CLOSED, StudyState.PUBLISHED]])
def test_listener_in_progress_finishes_after_study_closes(database, tmp_path, states):
    study, code = create_tone_study(database, tmp_path, crowd=CROWD)
    token = simulate_listener(database, study, code, stop_after=1, external_id="worker").token
    for state in states:
        set_study_state(database, study.name, state)
    assert resume_session(database, code, token).answered == 1
    for position in range(1, 4):
        assert get_trial_audio(database, code, token, position, slot=1).startswith(b"fLaC")
        completion = submit_answer(database, code, token, position, ANSWER)
    assert completion == Completion(code="DONE42")


def test_get_trial_audio_rejects_finished_listener_of_closed_study(database, tmp_path):
    study, code = create_tone_study(database, tmp_path)
    token = simulate_listener(database, study, code).token
    set_study_state(database, study.name, StudyState.CLOSED)
    with pytest.raises(StudyClosedError):
        get_trial_audio(database, code, token, position=0, slot=1)


def test_closed_study_admits_only_personal_link_that_has_started(database, tmp_path):
    study, _ = create_tone_study(database, tmp_path)
    used_code, unused_code = (
        path.removeprefix("/l/") for path in ensure_personal_links(database, study.name, 2).values()
    )
    token = join_new_listener(database, used_code).token
    set_study_state(database, study.name, StudyState.CLOSED)
    assert join_new_listener(database, used_code).token == token
    with pytest.raises(StudyClosedError):
        join_new_listener(database, unused_code)


def test_study_info_returns_token_only_to_returning_worker(any_database, tmp_path):
    study, code = create_tone_study(any_database, tmp_path, crowd=CROWD)
    token = join_new_listener(any_database, code, external_id="worker").token
    personal_code = ensure_personal_links(any_database, study.name, 1)["invited-0001"].removeprefix("/l/")
    join_new_listener(any_database, personal_code)
    set_study_state(any_database, study.name, StudyState.CLOSED)
    expected_tokens = {"worker": token, "other": None, "": None, "invited-0001": None, "a\0": None}
    assert {
        worker_id: get_study_info(any_database, code, [], {"PID": worker_id}).token for worker_id in expected_tokens
    } == expected_tokens


def test_study_closes_itself_at_last_planned_listener(any_database, tmp_path):
    study, code = create_tone_study(any_database, tmp_path, **AUTO_CLOSE)
    simulate_listener(any_database, study, code)
    token = simulate_listener(any_database, study, code, stop_after=3).token
    assert get_state(any_database, study) is StudyState.OPEN
    submit_answer(any_database, code, token, 3, ANSWER)
    assert get_state(any_database, study) is StudyState.CLOSED


def test_study_closes_itself_when_unfinished_listeners_complete_plan(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, **AUTO_CLOSE)
    for _ in range(4):
        simulate_listener(database, study, code, stop_after=2)
    assert get_state(database, study) is StudyState.CLOSED


def test_study_stays_open_without_close_when_enough(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, planned_listeners=2)
    complete_plan(database, study, code)
    assert get_stopping_advice(database, study).should_stop
    assert get_state(database, study) is StudyState.OPEN


def test_join_on_other_server_closes_study_when_check_was_lost(any_database, tmp_path, monkeypatch):
    study, code = create_tone_study(any_database, tmp_path, **AUTO_CLOSE)
    monkeypatch.setattr(service, "schedule_stopping_check", lambda *_: None)
    complete_plan(any_database, study, code)
    assert get_state(any_database, study) is StudyState.OPEN
    url = any_database.engine.url.render_as_string(hide_password=False)
    with closing(Database(url)) as other_database, pytest.raises(StudyClosedError):
        join_new_listener(other_database, code)


def test_stopping_check_analyses_once_per_look(database, tmp_path, monkeypatch):
    analysed_counts = []

    def record_analysis(*arguments):
        advice = get_stopping_advice(*arguments)
        analysed_counts.append(advice.stopping.listener_count)
        return advice

    monkeypatch.setattr(auto_close, "get_stopping_advice", record_analysis)
    _, code = create_tone_study(database, tmp_path, planned_listeners=20, close_when_enough=True)
    for _ in range(2):
        token = join_new_listener(database, code).token
        for position in range(4):
            submit_answer(database, code, token, position, ANSWER)
            wait_for_background_checks()
    assert analysed_counts == [1, 2]


def test_failed_stopping_check_is_logged_and_loses_no_answer(database, tmp_path, monkeypatch, caplog):
    def fail_analysis(*_):
        raise MemoryError

    monkeypatch.setattr(auto_close, "get_stopping_advice", fail_analysis)
    monkeypatch.setattr(auto_close.logger, "handlers", [caplog.handler])
    study, code = create_tone_study(database, tmp_path, **AUTO_CLOSE)
    complete_plan(database, study, code)
    assert len(load_study_responses(database, study.name).rows) == 8
    assert "stopping check" in caplog.text


def test_reopened_study_stays_open(database, cli, tmp_path):
    study, code = create_tone_study(database, tmp_path, **AUTO_CLOSE)
    complete_plan(database, study, code)
    assert "no longer close by itself" in cli("study", "open", study.name).stderr
    simulate_listener(database, study, code)
    assert get_state(database, study) is StudyState.OPEN


def test_study_still_closes_itself_after_being_paused(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, **AUTO_CLOSE)
    for state in (StudyState.CLOSED, StudyState.OPEN):
        set_study_state(database, study.name, state)
    complete_plan(database, study, code)
    assert get_state(database, study) is StudyState.CLOSED


def test_revise_study_rejects_close_when_enough_for_rated_study_without_plan(tmp_path):
    with closing(open_released_database("0002", tmp_path)) as database, pytest.raises(InputError, match="planned_list"):
        revise_study(database, "mos", {"close_when_enough": True})


def test_study_list_gives_stopping_advice(database, cli, tmp_path):
    study, code = create_tone_study(database, tmp_path, planned_listeners=5)
    simulate_listener(database, study, code)
    (fields,) = json.loads(cli("study", "list", "--json").stdout)
    assert fields["stopping"] == {
        "status": "continue",
        "listener_count": 1,
        "planned_listener_count": 5,
        "additional_listener_count": 4,
        "advice": "Go on, with about 4 more listeners.",
    }
    assert fields["stopping"]["advice"] in cli("study", "list").stdout
