import json
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

import sikia
from sikia.backends.asr.loader import Recogniser
from sikia.backends.config import Config
from sikia.backends.evaluation import latency
from sikia.backends.evaluation.findings import build_evaluation_findings
from sikia.backends.evaluation.pipeline import run_evaluation
from sikia.backends.evaluation.storage import list_evaluations, load_evaluation, save_evaluation
from sikia.backends.evaluation.types import EvaluationOptions, get_stress_test_path
from sikia.backends.sentence_lists import read_sentences
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.database import open_database
from tests.helpers.server_process import run_cli

WHISPER_TINY = "openai/whisper-tiny"
TEXTS = {"a": "She sold 25 apples at the market.", "b": "Bring water for the long walk home."}


def write_texts(directory, texts=TEXTS):
    """Write a sentence list whose ipa column never matches the front end."""
    rows = [f"{sentence_id},{text},x\n" for sentence_id, text in texts.items()]
    (directory / "texts.csv").write_text("id,text,ipa\n" + "".join(rows))
    return directory / "texts.csv"


@pytest.fixture(scope="module")
def command_run(tmp_path_factory):
    """`sikia evaluate` with every metric and a study. The references are the same voice at 0.8 times the speed."""
    directory = tmp_path_factory.mktemp("command")
    (directory / "recordings").mkdir()
    for sentence_id, text in TEXTS.items():
        sikia.speak(text, "en", speed=0.8).save(directory / "recordings" / f"{sentence_id}.flac")
    process = run_cli(
        "evaluate",
        *("--lang", "en", "--texts", write_texts(directory), "--voice", "kokoro-english"),
        *("--reference", directory / "recordings", "--recogniser", WHISPER_TINY),
        *("-o", directory / "output", "--study", "pilot", "--data", directory / "data", "--json"),
    )
    result = json.loads(process.stdout)
    voice = result["summary"]["systems"]["kokoro-english"]
    means = {key: estimate["mean"] for key, estimate in voice["metrics"].items()}
    return SimpleNamespace(directory=directory, result=result, voice=voice, means=means)


@pytest.fixture(scope="module")
def comparisons(tmp_path_factory):
    """Saved evaluations of truncated clips (week1) against intact ones (week2), on six sentences and then on five."""
    directory = tmp_path_factory.mktemp("comparison")
    texts = [f"Bring {noun} for the long walk home." for noun in ("water", "bread", "money", "fruit", "tea", "milk")]
    clip_directories = [directory / "week1", directory / "week2"]
    for clip_directory in clip_directories:
        clip_directory.mkdir()
    for sentence_id, text in enumerate(texts, 1):
        audio = sikia.speak(text, "en")
        audio.slice_seconds(0, 0.55 * audio.duration_s).save(directory / "week1" / f"{sentence_id}.wav")
        audio.save(directory / "week2" / f"{sentence_id}.wav")
    options = EvaluationOptions("en", directory / "texts.txt", clips=clip_directories, recogniser=WHISPER_TINY)
    evaluations = {}
    for sentence_count in (6, 5):
        options.texts.write_text("\n".join(texts[:sentence_count]))
        evaluation = run_evaluation(Config.from_environment(directory / "data"), replace(options, quick=True))
        save_evaluation(evaluation)
        evaluations[sentence_count] = evaluation
    return evaluations


@pytest.mark.model
def test_evaluate_finds_voice_intelligible(command_run):
    assert [(item["id"], item["flags"]) for item in command_run.result["items"]] == [("a", []), ("b", [])]
    assert command_run.means["cer"] < 0.05


@pytest.mark.model
def test_evaluate_compares_voice_with_references(command_run):
    assert command_run.means["duration_ratio"] == pytest.approx(0.8, abs=0.08)
    assert command_run.means["speaker_similarity"] > 0.7


@pytest.mark.model
def test_evaluate_reports_speed_and_memory(command_run):
    assert command_run.means["rtf"] > command_run.means["rtf_model"] > 0
    assert command_run.voice["peak_memory_mb"] > 100


@pytest.mark.model
def test_evaluate_compares_front_end_with_ipa_column(command_run):
    assert command_run.voice["ipa_agreement"] == {"same": 0, "of": 2}


@pytest.mark.model
def test_evaluate_measures_everything_but_utmos_by_default(command_run):
    assert list(command_run.result["summary"]["not_measured"]) == ["UTMOS"]
    assert "Predicted: DNSMOS overall" in (command_run.directory / "output/report.html").read_text()


@pytest.mark.model
def test_evaluate_creates_study_with_clip_provenance(command_run):
    database = open_database(Config.from_environment(command_run.directory / "data"))
    responses = load_study_responses(database, "pilot")
    database.close()
    assert responses.study.manifest.systems == ["kokoro-english", "reference"]
    assert set(responses.clips["seed"].dropna()) == {1234}


@pytest.mark.model
def test_second_run_repeats_no_synthesis_or_asr(config, tmp_path, monkeypatch):
    texts_path = write_texts(tmp_path, {"a": "It was warm."})
    options = EvaluationOptions("en", texts_path, ["kokoro-english"], recogniser=WHISPER_TINY, quick=True)
    first_run = run_evaluation(config, options, tmp_path / "output")
    monkeypatch.setattr(latency, "synthesise_timed", None)
    monkeypatch.setattr(Recogniser, "transcribe", None)
    assert run_evaluation(config, options, tmp_path / "output").clips == first_run.clips


@pytest.mark.model
def test_ctc_recogniser_flags_truncated_clip(config, tmp_path):
    (tmp_path / "clips").mkdir()
    sikia.speak("Bring water.", "en").save(tmp_path / "clips" / "B.wav")
    options = EvaluationOptions(
        "en", write_texts(tmp_path), clips=[tmp_path / "clips"], recogniser="facebook/wav2vec2-base-960h", quick=True
    )
    truncated_clip = run_evaluation(config, options).clips[1]
    assert truncated_clip.transcript_text == "bring water"
    assert "skipped" in truncated_clip.flags


def test_run_evaluation_flags_absent_and_undecodable_clips_as_missing(config, tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips" / "b.wav").write_text("not audio")
    # The recogniser is a directory without weights, so no model is loaded.
    options = EvaluationOptions("en", write_texts(tmp_path), clips=[tmp_path / "clips"], recogniser=str(tmp_path))
    absent_clip, undecodable_clip = run_evaluation(config, options).clips
    assert (absent_clip.flags, absent_clip.error) == (("missing",), None)
    assert undecodable_clip.flags == ("missing",)
    assert "clips/b.wav" in undecodable_clip.error


@pytest.mark.parametrize("lang", ["sw", "si", "en"])
def test_stress_test_has_forty_readable_prompts_in_seven_categories(lang):
    sentences = read_sentences(get_stress_test_path(lang))
    assert (len(sentences), len({sentence.category for sentence in sentences})) == (40, 7)
    assert not any(sikia.read(sentence.text, lang).unread for sentence in sentences)


@pytest.mark.model
def test_load_evaluation_returns_saved_evaluation(comparisons):
    assert load_evaluation(comparisons[6].directory) == comparisons[6]


@pytest.mark.model
@pytest.mark.parametrize(
    ("sentence_count", "expected"),
    [
        (6, "Character error rate: week2 is understood better than week1."),
        (5, "5 sentences cannot separate week1 and week2."),
    ],
)
def test_findings_name_better_system_from_six_sentences(comparisons, sentence_count, expected):
    assert build_evaluation_findings(comparisons[sentence_count])[0].claim == expected


@pytest.mark.model
def test_report_embeds_every_clip_worst_first(comparisons):
    page = (comparisons[6].directory / "report.html").read_text()
    assert re.findall(r"(week\d) / ", page) == ["week1"] * 6 + ["week2"] * 6
    assert page.count("data:audio/mpeg") == 12


@pytest.mark.model
def test_latex_tables_include_paired_comparison(comparisons):
    assert "Character error rate & week1 & week2" in (comparisons[6].directory / "tables.tex").read_text()


@pytest.mark.model
def test_list_evaluations_returns_newest_first(comparisons):
    records = list_evaluations(comparisons[6].directory.parent)
    assert [record.name for record in records] == [comparisons[5].directory.name, comparisons[6].directory.name]
