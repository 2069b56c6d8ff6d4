"""Import of other tools' layouts and scales. The headers are those of real tools, and the scores are synthetic."""

from itertools import product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sikia
from sikia.backends.errors import InputError
from sikia.listening.analysis.exports import export_report_files
from sikia.listening.analysis.importers.loader import load_ratings
from sikia.listening.analysis.report_data import build_ratings_report
from sikia.listening.stimuli.filename_parsing import StimulusKey, parse_stimulus_filenames

ACR_LABELS = {1: "Bad", 2: "Poor", 3: "Fair", 4: "Good", 5: "Excellent"}
SCORE_OFFSETS = {"my_model": 3, "base": 1}
LONG_FRAME = pd.DataFrame(
    [
        (f"p{listener}", system, f"{utterance:02}", SCORE_OFFSETS[system] + listener * (utterance + 1) % 3)
        for listener, system, utterance in product(range(7), SCORE_OFFSETS, range(3))
    ],
    columns=["listener", "system", "utterance", "score"],
)
COMPARED_COLUMNS = ["system", "n", "listeners", "utterances", "mean", "low", "high"]
# The outcome of each A/B trial: "ours" wins 6 of 8, and ties 1.
AB_WINNERS = ["ours"] * 6 + ["base", "tie"]


@pytest.fixture
def write_csv(tmp_path):
    def write(header, lines):
        path = tmp_path / "ratings.csv"
        path.write_text("\n".join([header, *lines]), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="module")
def reference_summary():
    return sikia.summarise(LONG_FRAME)


def format_rating_lines(line_template):
    return [line_template.format(**row, label=ACR_LABELS[row["score"]]) for row in LONG_FRAME.to_dict("records")]


def format_ab_lines(line_template, responses):
    """Format `AB_WINNERS`, with "ours" first in half of the trials. `responses` mean first, second and tie."""
    lines = []
    for (listener, utterance), winner in zip(product(range(4), range(2)), AB_WINNERS, strict=True):
        first, second = ("ours", "base") if listener % 2 else ("base", "ours")
        response = responses[[first, second, "tie"].index(winner)] if responses else winner
        fields = {"listener": listener, "utterance": utterance, "first": first, "second": second, "response": response}
        lines.append(line_template.format(**fields))
    return lines


def write_survey(path, column_template):
    """Write `LONG_FRAME` with a row per listener, a column per stimulus, and two metadata columns."""
    survey = LONG_FRAME.pivot(index="listener", columns=["system", "utterance"], values="score")
    survey.columns = [column_template.format(system, utterance) for system, utterance in survey.columns]
    survey.assign(Timestamp="2027/01/01", Age=30).to_csv(path, index=False, sep=";")
    return path


def assert_summaries_equal(summary, expected_summary):
    pd.testing.assert_frame_equal(summary.systems[COMPARED_COLUMNS], expected_summary.systems[COMPARED_COLUMNS])
    # The interval of the difference matches only if the importer found that the systems share their utterances.
    assert summary.pairs["low"][0] == pytest.approx(expected_summary.pairs["low"][0])


@pytest.mark.parametrize(
    ("header", "line_template"),
    [
        ("rater,score,file", "{listener},{score},{system}/{utterance}.wav"),
        ("rater,score,path", r"{listener},{score},C:\clips\{system}\{system}_{utterance}.WAV"),
        ("rater,score,url", "{listener},{score},https://example.org/a/{system}_{utterance}.wav?token={score}"),
        ("rater,score,clip", "{listener},{score},{utterance}-{system}"),
        ("rater,score,file", "{listener},{score},utt{utterance}/{system}.flac"),
        (
            "workerid,vote,file,condition_name,HITId,question_type",
            "{listener},{score},https://example.org/{system}_{utterance}.wav,{system},h,MOS",
        ),
        ("rater,model,item,Overall quality", "{listener},{system},{utterance},{score} - {label}"),
        ("rater,model,item,score", "{listener},{system},{utterance},{label} ({score})"),
        ("rater,model,item,score", "{listener},{system},{utterance},{label}"),
        (
            "session_test_id,email,trial_id,stimuli_rating,stimuli",
            "t,{listener}@example.org,{utterance}, {score} ,{system}",
        ),
    ],
)
def test_summarise_parses_file_names_and_score_labels(write_csv, reference_summary, header, line_template):
    summary = sikia.summarise(write_csv(header, format_rating_lines(line_template)))
    assert_summaries_equal(summary, reference_summary)


@pytest.mark.parametrize("column_template", ["How natural, from 1 to 5? [{}_{}]", "{}/{}.wav", "Naturalness: {}_{}"])
def test_summarise_unpivots_column_per_stimulus(tmp_path, reference_summary, column_template):
    summary = sikia.summarise(write_survey(tmp_path / "survey.csv", column_template))
    assert_summaries_equal(summary, reference_summary)
    assert "a row per listener" in summary.detected_format
    assert "“Age”" in summary.notes[0]


def test_summarise_unpivots_column_per_system(reference_summary):
    wide_frame = LONG_FRAME.pivot(index=["listener", "utterance"], columns="system", values="score").reset_index()
    assert_summaries_equal(sikia.summarise(wide_frame.assign(age=30)), reference_summary)


def test_load_ratings_rejects_row_of_averages(write_csv):
    with pytest.raises(InputError, match="row 3: “Average”"):
        load_ratings(write_csv("Timestamp,a_1,a_2,b_1,b_2", ["today,1,2,3,4", "Average,1,2,3,4"]))


def test_load_ratings_uses_mushra_range_when_all_scores_are_low(write_csv):
    header = "session_test_id,session_uuid,trial_id,rating_stimulus,rating_score,rating_time,rating_comment"
    lines = format_rating_lines("t,{listener},{utterance},{system},{score},900,")
    assert "from 0 to 100" in load_ratings(write_csv(header, lines)).detected_format


@pytest.mark.parametrize(
    ("column_name", "cell_template"),
    [("WER", "0.{score}"), ("wer (%)", "{score}0"), ("Word error rate", "{score}%"), ("CER", "1.{score}")],
)
def test_summarise_ranks_lowest_error_rate_first(write_csv, column_name, cell_template):
    lines = format_rating_lines("{listener},{system},{utterance}," + cell_template)
    summary = sikia.summarise(write_csv(f"rater,model,item,{column_name}", lines))
    assert summary.pairs["conclusion"][0] == "base is understood better than my_model"


def test_summarise_ranks_reversed_scale_by_its_labels():
    reversed_scores = [f"{6 - score}: {ACR_LABELS[score]}" for score in LONG_FRAME["score"]]
    summary = sikia.summarise(LONG_FRAME.assign(score=reversed_scores))
    assert summary.pairs["conclusion"][0] == "my_model is preferred to base"


AB_LINE = "{listener},{utterance},{first},{second},{response}"
# The header, the line template, and the responses for first, second and tie (None: the name of the winner).
AB_FORMATS = [
    ("rater,item,system_a,system_b,choice", AB_LINE, ("A", "B", "No preference")),
    ("rater,item,Left,Right,Preferred", AB_LINE, ("left", "right", "same")),
    ("rater,item,model_a,model_b,winner", AB_LINE, ("model_a", "model_b", "tie")),
    ("rater,item,A,B,winner", AB_LINE, None),
    (
        "rater,file 1,file 2,answer",
        "{listener},{first}/{utterance}.wav,{second}/{utterance}.wav,{response}",
        ("1", "2", "equal"),
    ),
    ("rater,item,preference", "{listener},{utterance},{response}", None),
    ("rater,item,system,against,score", AB_LINE, (1, 0, 0.5)),
]


@pytest.mark.parametrize(("header", "line_template", "responses"), AB_FORMATS)
def test_summarise_returns_preference_difference_for_ab_table(write_csv, header, line_template, responses):
    (pair,) = sikia.summarise(write_csv(header, format_ab_lines(line_template, responses))).pairs.itertuples()
    assert pair.difference == pytest.approx((6 - 1) / 8 * (1 if pair.a == "ours" else -1))


@pytest.mark.parametrize(("header", "line_template", "responses"), AB_FORMATS)
def test_exports_show_preference_difference_as_percentage(write_csv, header, line_template, responses):
    ratings = load_ratings(write_csv(header, format_ab_lines(line_template, responses)))
    files = export_report_files(build_ratings_report("", ratings, False))
    for file_name in ("report.html", "tables.tex"):
        assert b"62.5" in files[file_name][1]


def test_load_ratings_rejects_choice_that_is_both_name_and_position(write_csv):
    with pytest.raises(InputError, match="row 3: the choice 'A' does not identify either B or A"):
        load_ratings(write_csv("rater,item,system a,system b,choice", ["p,1,A,B,A", "p,2,B,A,A"]))


def test_parse_stimulus_filenames_rejects_ambiguous_names():
    filenames = ["_".join(fields) for fields in product(["ours", "base"], ["v1", "v2"], ["01", "02", "03"])]
    with pytest.raises(InputError, match="'ours' or 'ours_v1'"):
        parse_stimulus_filenames(filenames)


@given(
    systems=st.sets(st.text("abc", min_size=1, max_size=4), min_size=2, max_size=4),
    utterance_ids=st.sets(st.integers(0, 999).map(str), min_size=2, max_size=5),
    template=st.sampled_from(["{system}_{id}.wav", "x/{system}/{id}.mp3", "{id}-{system}", "{system} {id}"]),
)
def test_parse_stimulus_filenames_recovers_systems_and_utterances(systems, utterance_ids, template):
    expected_stimuli = {
        template.format(system=system, id=utterance_id): StimulusKey(system, utterance_id)
        for system, utterance_id in product(systems, utterance_ids)
    }
    assert parse_stimulus_filenames(list(expected_stimuli)) == expected_stimuli
