import io
import re
from contextlib import closing
from itertools import product
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import sikia
from sikia.backends.errors import NotFoundError
from sikia.db import trials as trials_module
from sikia.listening.analysis.exports import (
    STUDY_EXPORT_TITLES,
    export_latex_tables,
    export_study_file,
    export_table_csv,
)
from sikia.listening.analysis.importers.loader import load_ratings
from sikia.listening.analysis.report import render_results_html
from sikia.listening.analysis.report_data import build_ratings_report, build_study_report
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.analysis.summary import summarise_ratings
from sikia.listening.studies.management import set_listener_exclusion
from tests.helpers.factories import SYSTEMS, create_tone_study, simulate_listener
from tests.helpers.released_databases import open_released_database


def respond_attentively(trial):
    if trial.role == "headphones":
        return trial.correct_burst
    return 1 if trial.role == "attention" else 4


def build_varied_responder(listener_index):
    """Return a responder whose answer to every supported question depends on the listener and the utterance."""

    def respond(trial):
        value = listener_index + int(trial.utterance[-2:]) * listener_index // 2
        return {
            "naturalness": 1 + value % 4,
            "accent": value % 2,
            "preference": value % 3 - 1,
            "transcript": "watu " * (value % 3),
            "comparison": value % 7 - 3,
            "wer": value % 2,
        }

    return respond


def assert_tables_equal(actual_summary, expected_summary):
    for table_name in ("systems", "pairs", "ranking"):
        actual, expected = (
            getattr(summary, table_name).sort_values("question", kind="stable", ignore_index=True)
            for summary in (actual_summary, expected_summary)
        )
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False, check_like=True, atol=1e-6)


@pytest.mark.parametrize(
    ("failed_role", "response", "expected_reason"),
    [("attention", 4, "attention checks"), ("repeat", 1, "repeated ratings"), ("headphones", 1, "headphone check")],
)
def test_screening_excludes_listener_without_deleting_ratings(
    database, tmp_path, failed_role, response, expected_reason
):
    study, code = create_tone_study(
        database, tmp_path, sentence_count=7, attention_checks=1, repeats=2, headphone_check=True
    )
    simulate_listener(database, study, code, respond_attentively)
    session = simulate_listener(
        database, study, code, lambda trial: response if trial.role == failed_role else respond_attentively(trial)
    )
    responses = load_study_responses(database, study.name)
    assert list(responses.exclusion_reasons) == [session.name]
    assert expected_reason in responses.exclusion_reasons[session.name]

    # Failing the headphone check ends the session before any test trial.
    expected_unscreened_count = 6 if failed_role == "headphones" else 12
    (section,) = build_study_report(responses, private=True).sections
    assert section.summary.systems["n"].sum() == 6
    assert section.unscreened.systems["n"].sum() == expected_unscreened_count


def test_paired_attention_check_requires_preferring_intact_clip(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, sentence_count=6, test="cmos", attention_checks=2)
    simulate_listener(database, study, code, lambda trial: 3 if trial.systems[0] == "(damaged)" else -3)
    indifferent_session = simulate_listener(database, study, code, lambda _: 0)
    assert list(load_study_responses(database, study.name).exclusion_reasons) == [indifferent_session.name]


def test_mushra_screens_by_hidden_reference_and_mid_anchor(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, (SYSTEMS[0], "reference"), test="mushra")

    def add_listener(scores):
        def respond(trial):
            return [scores.get(system, 50) for system in trial.systems]

        return simulate_listener(database, study, code, respond).name

    for _ in range(3):
        add_listener({"reference": 95})
    expected = {add_listener({"reference": 80}), add_listener({"reference": 100, "(anchor 7 kHz)": 95})}
    assert set(load_study_responses(database, study.name).exclusion_reasons) == expected


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"questions": ["naturalness", "accent"], "attention_checks": 1}, id="two-questions"),
        pytest.param({"test": "preference"}, id="preference"),
        pytest.param({"test": "transcription"}, id="transcription"),
        pytest.param({"test": "cmos"}, id="cmos"),
        pytest.param({"questions": [{"id": "wer", "text": "Were they clear?", "labels": ["No", "Yes"]}]}, id="wer-id"),
    ],
)
def test_exported_csv_summarises_like_its_study(database, tmp_path, settings):
    study, code = create_tone_study(database, tmp_path, SYSTEMS[:3], 7, **settings)
    for listener_index in range(9):
        simulate_listener(database, study, code, build_varied_responder(listener_index))
    study_summary = summarise_ratings(load_study_responses(database, study.name).get_ratings())
    for filename in ("ratings.csv", "every-answer.csv"):
        (tmp_path / filename).write_bytes(export_study_file(database, study.name, filename))
        assert_tables_equal(sikia.summarise(tmp_path / filename), study_summary)


@pytest.mark.parametrize(
    ("systems", "settings"),
    [
        pytest.param(SYSTEMS[:2], {"questions": ["naturalness", "accent"], "threshold": 0.3}, id="threshold"),
        pytest.param((SYSTEMS[0], "reference"), {"test": "mushra"}, id="mushra"),
        pytest.param(SYSTEMS[:2], {"test": "abx"}, id="abx"),
        pytest.param(SYSTEMS[:3], {"test": "abx", "planned_listeners": 0}, id="abx-fixed-sample"),
    ],
)
def test_exported_csv_reproduces_decisions(database, tmp_path, monkeypatch, systems, settings):
    rng = np.random.default_rng(0)
    # Random times put the looks in another order than the export's rows, with ties within a second.
    monkeypatch.setattr(trials_module, "time", SimpleNamespace(time=lambda: 1e9 + rng.uniform(0, 30)))

    def respond(trial):
        is_better = trial.systems[0] == SYSTEMS[0]
        return {
            "naturalness": int(rng.integers(1, 3)) + 2 * is_better,
            "accent": int(rng.random() < 0.9),
            "quality": [100 if system == "reference" else int(rng.integers(20, 60)) for system in trial.systems],
            "identity": 1 + trial.systems.index(trial.systems[-1]) % 2,
        }

    study, code = create_tone_study(database, tmp_path, systems, 6, **{"planned_listeners": 12} | settings)
    listener_names = [
        simulate_listener(database, study, code, respond, stop_after=5 + index % 3).name for index in range(10)
    ]
    set_listener_exclusion(database, study.name, listener_names[0], "inattentive")
    expected = summarise_ratings(load_study_responses(database, study.name).get_ratings())
    (tmp_path / "ratings.csv").write_bytes(export_study_file(database, study.name, "ratings.csv"))
    actual = sikia.summarise(tmp_path / "ratings.csv")

    assert any(table["significant"].any() for table in (expected.pairs, expected.systems) if "significant" in table)
    assert actual.stopping == expected.stopping
    assert_tables_equal(actual, expected)


def test_words_report_lists_most_marked_words(database, tmp_path):
    study, code = create_tone_study(database, tmp_path, test="words")
    # Every text is "Watu N walifika", and each listener hears each system twice.
    simulate_listener(database, study, code, lambda trial: [0, 2] if trial.systems == SYSTEMS[:1] else [])
    simulate_listener(database, study, code, lambda trial: [2] if trial.systems == SYSTEMS[:1] else [])
    html = export_study_file(database, study.name, "report.html").decode()
    table = html.partition("The words that were marked most")[2].partition("</table>")[0]
    cells = re.findall(r'<t(?:d|h scope="row")>(.*?)<', table)
    assert cells == ["walifika", SYSTEMS[0], "4", "4", "watu", SYSTEMS[0], "2", "4"]


def test_study_of_format_0002_reports_fixed_sample_analysis(data_directory):
    with closing(open_released_database("0002", data_directory)) as database:
        report = build_study_report(load_study_responses(database, "cmos"), private=False)
    assert report.summary.analysis == "fixed-sample"
    assert "The analysis is fixed-sample" in report.methods
    assert "This is a fixed-sample analysis." in render_results_html(report)


def test_only_private_report_contains_listener_data_and_clips(any_database, tmp_path):
    study, code = create_tone_study(any_database, tmp_path, about=["dialect"])
    listener_names = [
        simulate_listener(any_database, study, code, comment="<i>crackle", about={"dialect": dialect}).name
        for dialect in ("Kimvita", "kimvita", "Kiamu")
    ]
    public_html = export_study_file(any_database, study.name, "report.html").decode()
    private_html = export_study_file(any_database, study.name, "private-report.html").decode()
    for private_text in [*listener_names, "&lt;i&gt;crackle", "Kimvita", "data:audio"]:
        assert private_text in private_html
        assert private_text not in public_html


def test_public_report_has_category_breakdown_and_no_external_url(database, tmp_path):
    study, code = create_tone_study(database, tmp_path)
    simulate_listener(database, study, code)
    html = export_study_file(database, study.name, "report.html").decode()
    assert "By category" in html
    assert "http" not in html.replace("http://www.w3.org", "")


@pytest.mark.parametrize(
    ("test", "systems", "response"),
    [("cmos", SYSTEMS[:2], 2), ("similarity", (SYSTEMS[0], "reference"), 2), ("xab", (*SYSTEMS[:2], "reference"), 1)],
)
def test_private_report_embeds_flac_for_every_worst_clip(database, tmp_path, test, systems, response):
    study, code = create_tone_study(database, tmp_path, systems, test=test)
    simulate_listener(database, study, code, lambda _: response)
    html = export_study_file(database, study.name, "private-report.html").decode()
    # "ZkxhQ" is the Base64 prefix of FLAC's magic number.
    assert html.count("data:audio/flac;base64,ZkxhQ") == html.count("<audio") > 0


@pytest.mark.parametrize("listener_count", [0, 1])
def test_every_export_is_valid_when_no_rating_counts(database, tmp_path, listener_count):
    study, code = create_tone_study(database, tmp_path, about=["dialect"], attention_checks=1)
    for _ in range(listener_count):
        simulate_listener(database, study, code, lambda _: 5)  # Fails the attention check, and is excluded.
    files = {filename: export_study_file(database, study.name, filename) for filename in STUDY_EXPORT_TITLES}

    def read_csv(filename):
        return pd.read_csv(io.BytesIO(files.pop(filename)))

    ratings, all_responses = read_csv("ratings.csv"), read_csv("every-answer.csv")
    assert len(ratings) == study.test_trial_count * listener_count
    assert ratings["excluded"].notna().all()
    assert (all_responses["role"] == "attention").sum() == listener_count
    assert len(read_csv("clips.csv").query("system in @SYSTEMS")) == 8
    for filename, column in (("systems.csv", "mean"), ("pairs.csv", "p_holm")):
        assert read_csv(filename)[column].empty
    assert b"No ratings" in files.pop("report.html")
    assert files.pop("private-report.html").count(b"failed 1 of 1 attention checks") == listener_count
    assert files.pop("tables.tex").count(rb"\begin{table}") == listener_count
    assert ElementTree.fromstring(files.pop("plot.svg")).tag.endswith("svg")
    assert files.pop("plot.pdf").startswith(b"%PDF")
    assert files == {}, "Every export needs a check above."


def test_export_study_file_rejects_unknown_filename(database):
    with pytest.raises(NotFoundError, match=r"got 'other\.csv'"):
        export_study_file(database, "any", "other.csv")


def test_csv_export_starts_with_byte_order_mark():
    assert export_table_csv(pd.DataFrame({"comment": ["හොඳයි"]})).startswith(b"\xef\xbb\xbf")


def test_csv_export_escapes_formulas_but_not_negative_numbers():
    content = export_table_csv(pd.DataFrame({"comment": ["=1+1", " @x", "-2", "හොඳයි"], "score": [-3, 0, 1, 2]}))
    rows = pd.read_csv(io.BytesIO(content)).to_numpy().tolist()
    assert rows == [["'=1+1", -3], ["' @x", 0], ["'-2", 1], ["හොඳයි", 2]]


def test_sequential_latex_table_omits_tests_that_ignore_looks():
    frame = pd.DataFrame(product(range(8), "AB", range(3)), columns=["listener", "system", "utterance"])
    ratings = load_ratings(frame.assign(score=1 + frame.index % 5))
    fixed_latex, sequential_latex = (
        export_latex_tables(build_ratings_report("", ratings.apply_plan(plan), private=False, margin=1).sections)
        for plan in (None, 8)
    )
    assert r"Adjusted p & Signed-rank p & Equivalence p \\" in fixed_latex
    assert r"Adjusted p \\" in sequential_latex
    assert "pairs (sequential analysis)" in sequential_latex


def test_latex_export_escapes_system_names():
    frame = pd.DataFrame({"listener": [1, 2], "system": r"a_b & \c", "utterance": [1, 2], "score": [3, 4]})
    sections = build_ratings_report("", load_ratings(frame), private=False).sections
    assert r"a\_b \& \textbackslash{}c & 3.50" in export_latex_tables(sections)
