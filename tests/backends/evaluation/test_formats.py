"""Stored and published formats. fixtures/format-1 was written by commit 4350039, with `run` as the output directory."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from sikia.backends.asr.loader import Recogniser
from sikia.backends.errors import NotFoundError
from sikia.backends.evaluation.pipeline import compute_run_name, run_evaluation
from sikia.backends.evaluation.storage import list_evaluations, load_evaluation, save_evaluation
from sikia.backends.evaluation.sweep import VoiceCandidate
from sikia.backends.evaluation.types import EvaluationOptions
from sikia.backends.sentence_lists import read_sentences

FIXTURES = Path(__file__).with_name("fixtures")
RUN_DIRECTORY = Path("run")
WHISPER_TINY = "openai/whisper-tiny"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "format-1", tmp_path / "evaluation"))


def read_json(path):
    """Parse `path`, rounding floats so that the last digits of a statistic do not matter."""
    return json.loads(path.read_text(encoding="utf-8"), parse_float=lambda text: round(float(text), 8))


def edit_first_clip(**fields):
    record_path = RUN_DIRECTORY / ".results/record.json"
    record = json.loads(record_path.read_bytes())
    record["measurements"][0] |= fields
    record_path.write_text(json.dumps(record))


def test_evaluation_json_differs_from_format_1_only_in_missing_symbols_key():
    expected = read_json(RUN_DIRECTORY / "evaluation.json")
    voice = expected["summary"]["systems"]["kokoro-english"]
    voice["missing_symbols"] = voice.pop("lacks")
    save_evaluation(load_evaluation(RUN_DIRECTORY))
    assert read_json(RUN_DIRECTORY / "evaluation.json") == expected


def test_items_csv_matches_format_1():
    expected = (RUN_DIRECTORY / "items.csv").read_text(encoding="utf-8")
    save_evaluation(load_evaluation(RUN_DIRECTORY))
    assert (RUN_DIRECTORY / "items.csv").read_text(encoding="utf-8") == expected


def test_record_json_matches_format_2():
    save_evaluation(load_evaluation(RUN_DIRECTORY))
    assert read_json(RUN_DIRECTORY / ".results/record.json") == read_json(FIXTURES / "format-2-record.json")


def test_load_evaluation_resolves_clips_after_directory_moves():
    moved_directory = RUN_DIRECTORY.rename("moved")
    clips = load_evaluation(moved_directory).clips
    assert clips[0].audio_path == moved_directory / "clips/kokoro-english/a.wav"
    assert all(clip.audio_path.exists() for clip in clips)


@pytest.mark.parametrize("is_hallucination", [True, False])
def test_load_evaluation_reads_format_1_clip_without_transcript(is_hallucination):
    error_rates = dict.fromkeys(["word_error_rate", "character_error_rate", "phone_error_rate"])
    edit_first_clip(recognition={"transcript": None, "looped": is_hallucination, "confusions": [], **error_rates})
    clip = load_evaluation(RUN_DIRECTORY).clips[0]
    assert (clip.has_hallucination, clip.transcript_text, clip.error_rates) == (is_hallucination, None, None)


def test_list_evaluations_includes_run_without_record():
    shutil.rmtree(RUN_DIRECTORY / ".results")
    (RUN_DIRECTORY / "report.html").touch()
    assert [(record.title, record.has_record) for record in list_evaluations(Path())] == [("run", False)]


def test_load_evaluation_rejects_run_without_record():
    shutil.rmtree(RUN_DIRECTORY / ".results")
    with pytest.raises(NotFoundError, match="no saved record"):
        load_evaluation(RUN_DIRECTORY)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"voices": ["kokoro-english"], "recogniser": WHISPER_TINY, "quick": True}, "448725cafe"),
        ({"voices": ("kokoro-english",), "seeds": [1, 2], "use_ipa": True, "utmos": Path("m")}, "bb259746d9"),
    ],
)
def test_run_name_matches_format_1(options, expected):
    texts_path = Path("texts.csv")
    candidate = VoiceCandidate("kokoro-english", Mock(get_cache_key=lambda: "09227a4db3d11b6b"))
    run_name = compute_run_name(EvaluationOptions("en", texts_path, **options), read_sentences(texts_path), [candidate])
    assert run_name == expected


@pytest.mark.model
def test_run_evaluation_reuses_format_1_cache(config, monkeypatch):
    expected = load_evaluation(RUN_DIRECTORY)
    cache_files = set((RUN_DIRECTORY / ".results").iterdir())
    monkeypatch.setattr(Recogniser, "transcribe", Mock(side_effect=AssertionError("ASR ran despite the cache")))
    options = EvaluationOptions(
        "en", Path("texts.csv"), ["kokoro-english"], reference=Path("recordings"), recogniser=WHISPER_TINY
    )
    evaluation = run_evaluation(config, options, RUN_DIRECTORY)
    assert set((RUN_DIRECTORY / ".results").iterdir()) == cache_files
    assert [(clip.timing, clip.dnsmos, clip.reference_metrics.f0) for clip in evaluation.clips] == [
        (clip.timing, clip.dnsmos, clip.reference_metrics.f0) for clip in expected.clips
    ]
