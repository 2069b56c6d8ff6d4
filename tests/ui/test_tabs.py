"""Tab handlers and components, called without a browser."""

import threading
from pathlib import Path
from types import SimpleNamespace

import gradio as gr
import pytest

from sikia.backends.errors import InputError, NotFoundError
from sikia.db.records import StudyState
from sikia.listening.studies.management import (
    delete_study,
    forget_listener,
    load_study,
    set_listener_exclusion,
    set_study_state,
)
from sikia.ui import components
from sikia.ui.components.events import show_errors_inline
from sikia.ui.components.inputs import parse_server_path
from sikia.ui.tabs.organiser import evaluate
from sikia.ui.tabs.public import results, speak
from tests.helpers.app_page import create_page, wait_for_job
from tests.helpers.factories import create_tone_study, simulate_listener


@pytest.fixture
def page(config, database):
    return create_page(config, database)


@pytest.fixture
def home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def test_component_subclasses_write_no_stub_files():
    assert list(Path(components.__file__).parent.glob("*.pyi")) == []


def test_show_errors_inline_escapes_message_and_skips_other_outputs():
    @show_errors_inline
    def reject_input() -> tuple[str, int, int]:
        raise InputError("<b> is invalid.")

    notice, *other_outputs = reject_input()
    assert "&lt;b&gt; is invalid." in notice
    assert other_outputs == [gr.skip(), gr.skip()]


def test_show_errors_inline_logs_and_withholds_unexpected_error(caplog):
    @show_errors_inline
    def look_up_secret() -> str:
        return {}["secret"]

    notice = look_up_secret()
    assert "Something went wrong" in notice
    assert "secret" not in notice
    assert "KeyError" in caplog.text


def test_parse_server_path_rejects_unknown_user():
    with pytest.raises(InputError, match="home directory"):
        parse_server_path("~no-such-user-zq/clips")


def test_start_evaluation_expands_home_directory(page, home_directory, monkeypatch):
    received_options = []
    monkeypatch.setattr(evaluate, "run_evaluation", lambda _, options, progress: received_options.append(options))
    monkeypatch.setattr(evaluate, "save_evaluation", lambda _: None)
    handle = evaluate.start_evaluation(
        page,
        language="sw",
        voice_names=[],
        sentences_text="",
        sentences_file=None,
        checkpoint_directory="~/run",
        clip_directories="~/a\n\n ~/b",
        reference_directory="~/real",
        seeds=[],
        sweep="",
        recogniser="",
        use_ipa=False,
        is_quick=True,
    )
    wait_for_job(page, handle)
    (options,) = received_options
    paths = [options.checkpoints, *options.clips, options.reference]
    assert paths == [home_directory / name for name in ("run", "a", "b", "real")]


def test_download_voice_gives_second_client_same_job_without_busy_notice(page, monkeypatch):
    may_finish = threading.Event()
    monkeypatch.setattr(speak, "get_or_download_voice", lambda *_: may_finish.wait())
    first, second = (speak.download_voice(page, gr.EventData(None, {"voice": "piper-swahili"})) for _ in range(2))
    may_finish.set()
    assert second == first
    job_id = wait_for_job(page, second)["id"]
    assert page.jobs.get_result(job_id, speak.VoiceDownloadResult) == speak.VoiceDownloadResult("piper-swahili")


@pytest.fixture
def published_listener_names(database, tmp_path):
    """The listeners of the published study "pilot", who gave constant scores of 2 and 4."""
    study, code = create_tone_study(database, tmp_path, name="pilot")
    names = [simulate_listener(database, study, code, lambda _, score=score: score).name for score in (2, 4)]
    set_study_state(database, "pilot", StudyState.CLOSED)
    set_study_state(database, "pilot", StudyState.PUBLISHED)
    return names


def get_report(database):
    return results.get_published_report(database, load_study(database, "pilot"))


def test_published_report_is_computed_once(database, published_listener_names, monkeypatch):
    first_report = get_report(database)
    monkeypatch.delattr(results, "build_study_report")
    assert get_report(database) == first_report


def test_published_report_changes_when_listener_is_deleted(database, published_listener_names):
    assert "3.00" in get_report(database)
    forget_listener(database, "pilot", published_listener_names[0])
    assert "3.00" not in get_report(database)


def test_published_report_changes_when_republished_with_exclusion(database, published_listener_names):
    assert "<b>4.00</b>" not in get_report(database)
    set_study_state(database, "pilot", StudyState.CLOSED)
    set_listener_exclusion(database, "pilot", published_listener_names[0], "test account")
    set_study_state(database, "pilot", StudyState.PUBLISHED)
    assert "<b>4.00</b>" in get_report(database)


def test_published_results_omit_study_name(page, published_listener_names):
    outputs = results.show_published_results(page, SimpleNamespace(value=None))
    assert "Listening test" in outputs[0]
    assert "pilot" not in repr(outputs)


def test_published_results_do_not_advise_more_listeners(database, published_listener_names):
    assert "Go on" not in get_report(database)


def test_published_report_error_omits_other_study_names(database, published_listener_names, tmp_path):
    study = load_study(database, "pilot")
    create_tone_study(database, tmp_path, name="secretzq")
    delete_study(database, "pilot", "pilot", tmp_path)
    with pytest.raises(NotFoundError, match=r"^These results are no longer published\.$"):
        results.get_published_report(database, study)
