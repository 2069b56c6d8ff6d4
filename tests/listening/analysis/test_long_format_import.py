"""Import of tables with one row per rating. The headers are those of real tools, and the scores are synthetic."""

from itertools import product

import pandas as pd
import pytest

import sikia
from sikia.backends.errors import InputError
from sikia.listening.analysis.importers.loader import load_ratings, preview_ratings_file
from sikia.listening.analysis.report import render_results_html
from sikia.listening.analysis.report_data import build_ratings_report

DEFAULT_HEADER = "listener,system,utterance,score"
# A CSV reader that infers types would turn "NA" into a missing value, and merge "01" with "1".
SYSTEMS = ("NA", "01", "1")
ROWS = [
    (f"r{listener_index}", system, f"s{utterance_index}", 1 + (listener_index * utterance_index + len(system)) % 5)
    for listener_index, system, utterance_index in product(range(4), SYSTEMS, range(3))
]
FRAME = pd.DataFrame(ROWS, columns=DEFAULT_HEADER.split(","))
EXPECTED_MEANS = FRAME.groupby("system")["score"].mean().to_dict()


@pytest.fixture
def write_ratings(tmp_path):
    def write(header=DEFAULT_HEADER, rows=ROWS, separator=","):
        path = tmp_path / "ratings.csv"
        path.write_text("\n".join([header, *(separator.join(map(str, row)) for row in rows)]), encoding="utf-8")
        return path

    return write


@pytest.fixture
def voicelk_summary(write_ratings):
    """Summarise an export of VoiceLK's web test, in which one of four raters passes every clip."""
    header = "\ufeffclip_id,clip_title,model,rater,overall,clarity,naturalness,verdict,comment,submitted_at"
    rows = []
    for listener, system, utterance, score in ROWS:
        verdict = "pass" if listener == "r0" else "fail"
        rows.append((system + utterance, utterance, system, listener, score, 5, "", verdict, '"a, b"', "today"))
    return sikia.summarise(write_ratings(header, rows))


def get_system_means(summary):
    return dict(zip(summary.systems["system"], summary.systems["mean"], strict=True))


def render_report(ratings):
    return render_results_html(build_ratings_report("", ratings, False))


@pytest.mark.parametrize(
    ("header", "separator"),
    [
        (DEFAULT_HEADER, ","),
        ("My test\n\nRater;MODEL;Sentence ID;Rating", ";"),
        ("subject\tcondition\titem\tMOS", "\t"),
    ],
)
def test_summarise_accepts_column_aliases_and_separators(write_ratings, header, separator):
    summary = sikia.summarise(write_ratings(header, ROWS, separator))
    assert get_system_means(summary) == pytest.approx(EXPECTED_MEANS)


def test_summarise_distinguishes_listener_ids_by_case(write_ratings):
    summary = sikia.summarise(write_ratings(rows=[*ROWS, ("R0", "NA", "s0", 3)]))
    assert summary.systems["listeners"].max() == 5


def test_summarise_applies_column_overrides_to_workbook(tmp_path):
    path = tmp_path / "ratings.xlsx"
    pd.DataFrame(ROWS, columns=["who", "what", "which", "mark"]).to_excel(path, index=False, startrow=2)
    summary = sikia.summarise(path, {"listener": "who", "system": "what", "utterance": "which"}, ["mark"])
    assert get_system_means(summary) == pytest.approx(EXPECTED_MEANS)


def test_summarise_reports_each_voicelk_scale_and_pass_rate(voicelk_summary):
    means_by_question = voicelk_summary.systems.groupby("question")["mean"].mean()
    assert means_by_question[["clarity", "verdict"]].tolist() == [5, 0.25]


def test_summarise_uses_voicelk_clip_title_as_utterance(voicelk_summary):
    assert set(voicelk_summary.systems["utterances"]) == {3}


def test_summarise_warns_of_blank_scores(voicelk_summary):
    assert voicelk_summary.notes == ["36 blank scores were left out of naturalness."]


def test_load_ratings_warns_of_ignored_numeric_column():
    (warning,) = load_ratings(FRAME.assign(warmth=3, comment="fine")).warnings
    assert "“warmth”" in warning


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        (("r", "A", "s", 7), "row 38: score must be from 1 to 5, got 7"),
        (("r", "A", "s", "good"), "row 38: score must be a number, got 'good'"),
        (("r", "na", "s", 3), "row 38: the system 'na' differs from 'NA' only in case"),
        (("r", "", "s", 3), "row 38: the system is empty"),
    ],
)
def test_load_ratings_reports_row_of_invalid_cell(write_ratings, row, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_ratings(write_ratings(rows=[*ROWS, row]))


@pytest.mark.parametrize("cell", ["3-4", "4/5", "3 or 4", "4?"])
def test_load_ratings_rejects_ambiguous_score(cell):
    with pytest.raises(InputError, match="must be a number"):
        load_ratings(FRAME.assign(score=[cell, *FRAME["score"][1:]]))


@pytest.mark.parametrize(
    ("header", "missing_column"), [("who,system,utterance,score", "listener"), ("rater,system,utterance,x", "score")]
)
def test_load_ratings_names_missing_column(write_ratings, header, missing_column):
    with pytest.raises(InputError, match=f"no {missing_column} column"):
        load_ratings(write_ratings(header))


@pytest.mark.parametrize(("scale", "expected_message"), [("wide", "got 'wide'"), ("5-1", "got 5 to 1")])
def test_load_ratings_rejects_invalid_scale(scale, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_ratings(FRAME, scale=scale)


def test_load_ratings_rejects_partly_paired_table(write_ratings):
    rows = [(*row, "" if index == 0 else "base") for index, row in enumerate(ROWS)]
    with pytest.raises(InputError, match="row 2: against is empty"):
        load_ratings(write_ratings(f"{DEFAULT_HEADER},against", rows))


def test_load_ratings_drops_self_comparisons_with_warning(write_ratings):
    rows = [("r0", "A", "s0", 2, "B"), ("r0", "A", "s1", 0, "A"), ("r0", "B", "s1", 0, "B"), ("r1", "B", "s0", -1, "A")]
    ratings = load_ratings(write_ratings(f"{DEFAULT_HEADER},against", rows))
    assert ratings.frame[["system", "against", "score"]].to_numpy().tolist() == [["A", "B", 2], ["A", "B", 1]]
    assert ratings.warnings == ["2 rows compare a system with itself, and were left out."]


def test_report_treats_system_name_with_vs_as_unpaired():
    assert "named first" not in render_report(load_ratings(FRAME.assign(system="us vs them")))


def test_report_formats_two_point_scale_as_score():
    assert "<b>2.00</b>" in render_report(load_ratings(FRAME.assign(score=2), scale="1-2"))


def test_preview_ratings_file_skips_title_and_blank_rows(write_ratings):
    path = write_ratings("My test\n\nwho;what;which;mark", ["abc1", "", "def2"], ";")
    assert preview_ratings_file(path) == [["who", "what", "which", "mark"], ["a", "b", "c", "1"], ["d", "e", "f", "2"]]
