"""The methods section's account of listeners and exclusions, and the public outputs' freedom from private text."""

import io
import shutil
from contextlib import closing
from types import SimpleNamespace

import pandas as pd
import pytest

from sikia.db.database import Database
from sikia.db.records import ExclusionCategory, StudyState, TrialRole
from sikia.listening.analysis.exports import REPORT_EXPORTS, export_report_files, export_study_file
from sikia.listening.analysis.importers.loader import load_ratings
from sikia.listening.analysis.methods.listeners import describe_listeners
from sikia.listening.analysis.report import render_report_html
from sikia.listening.analysis.report_data import build_ratings_report, build_study_report
from sikia.listening.analysis.responses import ParticipationCounts, load_study_responses
from sikia.listening.participation.schemas import AnswerRequest
from sikia.listening.participation.service import submit_answer, withdraw_listener
from sikia.listening.studies.management import set_listener_exclusion, set_study_state
from tests.helpers.factories import SYSTEMS, create_tone_study, join_new_listener, simulate_listener

# Every private value contains this, in some letter case.
SENTINEL = "secretqx"
NATIVE_QUESTION = {"id": "native", "text": "Native?", "choices": ["Yes", "No"], "accept": ["Yes"]}


def respond_attentively(trial):
    return 1 if trial.role is TrialRole.ATTENTION else 3 + SYSTEMS.index(trial.systems[0])


def describe_study_listeners(database, study):
    return " ".join(describe_listeners(load_study_responses(database, study.name)))


@pytest.fixture(scope="module")
def panel(tmp_path_factory, sqlite_template_path):
    """A published study of four test trials and one attention check, with a listener of every kind."""
    directory = tmp_path_factory.mktemp(SENTINEL)
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        closing(Database(directory / shutil.copy(sqlite_template_path, directory))) as database,
    ):
        monkeypatch.setenv("SIKIA_DATA", str(directory))
        study, code = create_tone_study(
            database,
            directory,
            sentence_count=5,
            name=f"{SENTINEL}-name",
            strings={"*": {"title": "Voices of Mombasa"}},
            attention_checks=1,
            about=["dialect", "noise"],
            listener_questions=[NATIVE_QUESTION],
            crowd={"id_parameter": "PID", "completion_code": f"{SENTINEL}-code"},
        )
        sessions = {}

        def add_listener(label, respond=respond_attentively, native="0", **arguments):
            about = {"native": native, "dialect": f"{SENTINEL}-dialect-{label}", "noise": "0"}
            arguments |= {"about": about, "external_id": f"{SENTINEL}-{label}", "comment": f"{SENTINEL}-comment"}
            sessions[label] = simulate_listener(database, study, code, respond, **arguments)

        add_listener("turned-away", native="1")
        add_listener("withdrawn")
        add_listener("english")
        add_listener("swahili", language="sw")
        add_listener("partial", stop_after=1)  # The first trial is never an attention check.
        add_listener("idle", stop_after=0)
        add_listener("inattentive", lambda _: 5)
        add_listener("inattentive-and-excluded", lambda _: 5)
        add_listener("duplicate")
        withdraw_listener(database, code, sessions["withdrawn"].token)
        for label in ("turned-away", "inattentive-and-excluded", "duplicate"):
            reason = f"{SENTINEL} on +254 700 000 000"
            set_listener_exclusion(
                database, study.name, sessions[label].name, reason, category=ExclusionCategory.DUPLICATE
            )
        for state in (StudyState.CLOSED, StudyState.PUBLISHED):
            set_study_state(database, study.name, state)
        submit_answer(database, code, sessions["idle"].token, 0, AnswerRequest(responses={"naturalness": 3}))

        responses = load_study_responses(database, study.name)
        yield SimpleNamespace(
            database=database,
            responses=responses,
            names={label: session.name for label, session in sessions.items()},
            public_report=build_study_report(responses, private=False, margin=0.5),
        )


def test_counts_classify_every_kind_of_listener(panel):
    assert panel.responses.counts == ParticipationCounts(
        turned_away_count=1,
        started_count=7,
        finished_count=5,
        excluded_count=3,
        counted_listener_count=3,
        counted_trial_count=4 + 4 + 1,
        rating_count=4 + 4 + 1,
        answered_trial_count=5 * 4 + 1 + 1,
    )


@pytest.mark.parametrize(
    "expected_sentence",
    [
        "To take part, a person had to answer “Yes” to “Native?”; 1 did not.",
        "Of 7 listeners who began, 5 finished.",
        "The ratings of 1 who did not finish were kept.",
        "who heard a scrambled clip and did not rate it below the scale's midpoint, in any attention check (2).",
        "the organisers excluded 1 listener for taking part more than once.",
        "The listeners who were counted took the test in English (2), Kiswahili (1).",
        "To “Native?”, they answered Yes (3).",
        "To “How is it where you are?”, they answered Quiet (3).",
        "The analysis covers 9 ratings by 3 listeners of 5 utterances in 9 test trials.",
    ],
)
def test_methods_account_for_every_listener(panel, expected_sentence):
    assert expected_sentence in panel.public_report.methods


def test_rule_exclusion_reasons_ignore_manual_exclusions(panel):
    names = [panel.names["inattentive"], panel.names["inattentive-and-excluded"]]
    assert panel.responses.rule_exclusion_reasons == dict.fromkeys(names, "failed 1 of 1 attention checks")


def extract_text(content):
    """Decode a file, dropping the zero bytes of the UTF-16 strings in a PDF's metadata."""
    return content.replace(b"\0", b"").decode(errors="replace").casefold()


@pytest.mark.parametrize("filename", REPORT_EXPORTS)
def test_public_export_contains_no_private_text(panel, filename):
    text = extract_text(REPORT_EXPORTS[filename].render(panel.public_report))
    # Control: the text is searchable. In the PDF only the metadata is, and plot.svg has the same labels.
    assert ("/creator" if filename == "plot.pdf" else SYSTEMS[0]) in text
    assert [value for value in (SENTINEL, "+254", *panel.names.values()) if value.casefold() in text] == []


def test_public_report_has_public_title(panel):
    assert "<title>Voices of Mombasa</title>" in render_report_html(panel.public_report)


def test_private_report_has_name_and_free_text_reason(panel):
    html = export_study_file(panel.database, panel.responses.study.name, "private-report.html").decode()
    assert f"<title>{SENTINEL}-name</title>" in html
    assert f"by the organiser: {SENTINEL} on +254 700 000 000" in html


@pytest.mark.parametrize("filename", ["ratings.csv", "every-answer.csv"])
def test_ratings_export_gives_category_of_exclusion_without_reason(panel, filename):
    content = export_study_file(panel.database, panel.responses.study.name, filename)
    assert b"+254" not in content
    assert set(pd.read_csv(io.BytesIO(content))["excluded"].dropna()) == {
        "failed 1 of 1 attention checks",
        "failed 1 of 1 attention checks; by the organiser: duplicate",
        "by the organiser: duplicate",
    }


@pytest.mark.parametrize("is_stripped", [False, True])
def test_public_exports_of_imported_file_contain_no_file_name_or_listener_text(tmp_path, is_stripped):
    path = tmp_path / f"{SENTINEL}.csv"
    rows = [f"{SENTINEL}{index // 4},{'AB'[index % 2]},{index % 4},{1 + index % 5},{SENTINEL}" for index in range(12)]
    path.write_text("\n".join(["listener,system,utterance,score,comment", *rows]))
    report = build_ratings_report(path.stem, load_ratings(path), private=is_stripped)
    files = export_report_files(report.strip_private_data() if is_stripped else report)
    assert [filename for filename, (_, content) in files.items() if SENTINEL in extract_text(content)] == []


@pytest.mark.parametrize(
    ("settings", "expected_text"),
    [
        ({}, "No screening rule was set."),
        ({"attention_checks": 1, "screening": {"most_failed_checks": 1}}, "No screening rule was set."),
        ({"headphone_check": True, "screening": {"fewest_headphone_answers": 0}}, "No screening rule was set."),
        ({"headphone_check": True}, "who failed more than 1 round of the headphone check (0)."),
        ({"repeats": 1, "questions": ["effort", "rhythm"]}, "37.5% of the scale on average (0). Screening used the"),
        (
            {"test": "cmos", "attention_checks": 2, "screening": {"most_failed_checks": 1}},
            "did not prefer the intact clip, in more than 1 attention check (0).",
        ),
    ],
)
def test_methods_state_only_rules_that_can_exclude(database, tmp_path, settings, expected_text):
    study, _ = create_tone_study(database, tmp_path, sentence_count=3, planned_listeners=0, **settings)
    assert expected_text in describe_study_listeners(database, study)


def report_unplayable_until_rejected(database, code, token):
    position = 0
    while not submit_answer(database, code, token, position, AnswerRequest(unplayable=True)):
        position += 1
    return position + 1


def test_playback_rule_states_count_at_which_listener_is_rejected(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, sentence_count=5, planned_listeners=0)
    answer_count = report_unplayable_until_rejected(database, code, join_new_listener(database, code).token)
    assert answer_count == 5 + 2  # The second failed retry rejects.
    assert "who twice reported more than 1 trial as unplayable (1)." in describe_study_listeners(database, study)


def test_rejection_after_publishing_does_not_change_methods(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, planned_listeners=0)
    simulate_listener(database, study, code)
    token = join_new_listener(database, code).token
    for state in (StudyState.CLOSED, StudyState.PUBLISHED):
        set_study_state(database, study.name, state)
    published_text = describe_study_listeners(database, study)
    report_unplayable_until_rejected(database, code, token)
    assert describe_study_listeners(database, study) == published_text
