import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
import soundfile

import sikia
from sikia.backends.asr.loader import Recogniser, load_recogniser
from sikia.backends.asr.types import Transcript
from sikia.backends.audio import decode_audio
from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.evaluation.quality_checks import CerThreshold
from sikia.backends.render import pipeline
from sikia.backends.render.output_store import RenderStore
from sikia.backends.render.pipeline import MAX_ATTEMPTS_PER_RUN, RenderOptions, render_script
from sikia.backends.sentence_lists import Sentence, read_sentences
from sikia.backends.tts.kokoro.engine import KokoroVoice

WHISPER_TINY = "openai/whisper-tiny"
VERSES = {
    "GEN 1:1": "The sun rose, and the children walked to school.",
    "GEN 1:2": "It was warm.",
    "GEN 2:1": "They came home.",
}
ONE_LINE = {"1": "It was warm."}
# Written by commit 4350039: a render that was interrupted before its last line, and its manifest once complete.
FORMAT_1_DIRECTORY = Path(__file__).with_name("fixtures") / "format-1"


@dataclass
class SynthesisSpy:
    """Records Kokoro's requests. The next `failure_count` attempts at GEN 1:1 omit its last words."""

    failure_count: int = 0
    requests: list = field(default_factory=list)

    @property
    def texts(self):
        return [request.phonemised_text.text for request in self.requests]

    def install(self, monkeypatch):
        generate_chunks = KokoroVoice.generate_chunks

        def generate_recorded_chunks(voice, request):
            self.requests.append(request)
            if self.failure_count and request.phonemised_text.text == VERSES["GEN 1:1"]:
                self.failure_count -= 1
                tokens = sikia.read("The sun rose, and the children.", "en").tokens
                request = replace(request, phonemised_text=replace(request.phonemised_text, tokens=tokens))
            return generate_chunks(voice, request)

        monkeypatch.setattr(KokoroVoice, "generate_chunks", generate_recorded_chunks)
        return self


@dataclass(frozen=True)
class CompletedRender:
    directory: Path
    manifest: dict
    spy: SynthesisSpy


def write_script(directory, lines):
    path = directory / "script.tsv"
    path.write_text("id\ttext\n" + "".join(f"{line_id}\t{text}\n" for line_id, text in lines.items()))
    return path


def render_lines(output_directory, lines=VERSES, **options):
    """Render `lines` in English, and return the content of manifest.json."""
    script_path = write_script(output_directory.parent, lines)
    options = RenderOptions(script_path, "en", output_directory, recogniser=WHISPER_TINY, **options)
    render_script(Config.from_environment(output_directory.parent / "data"), options)
    return json.loads((output_directory / "manifest.json").read_text())


def render_with_failures(tmp_path_factory, failure_count):
    directory = tmp_path_factory.mktemp("render") / "output"
    with pytest.MonkeyPatch.context() as monkeypatch:
        spy = SynthesisSpy(failure_count).install(monkeypatch)
        return CompletedRender(directory, render_lines(directory), spy)


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "output"


@pytest.fixture
def spy(monkeypatch):
    return SynthesisSpy().install(monkeypatch)


@pytest.fixture(scope="module")
def retried_render(tmp_path_factory):
    """GEN 1:1 fails its first attempt only."""
    return render_with_failures(tmp_path_factory, 1)


@pytest.fixture(scope="module")
def failed_render(tmp_path_factory):
    """GEN 1:1 fails every attempt."""
    return render_with_failures(tmp_path_factory, MAX_ATTEMPTS_PER_RUN)


@pytest.fixture(scope="module")
def accepted_render(failed_render, tmp_path_factory):
    """`failed_render` after one run that accepts GEN 1:1 and another that requests MP3."""
    directory = shutil.copytree(failed_render.directory, tmp_path_factory.mktemp("render") / "output")
    with pytest.MonkeyPatch.context() as monkeypatch:
        spy = SynthesisSpy().install(monkeypatch)
        render_lines(directory, accept=["GEN 1:1"])
        return CompletedRender(directory, render_lines(directory, suffix=".mp3"), spy)


@pytest.mark.model
def test_render_retries_truncated_line_at_another_speed(retried_render):
    outcomes = [(line["passed"], line["attempts"]) for line in retried_render.manifest["lines"]]
    requests = [request for request in retried_render.spy.requests if "children" in request.phonemised_text.text]
    assert outcomes == [(True, 2), (True, 1), (True, 1)]
    assert len({request.speed for request in requests}) == 2


@pytest.mark.model
def test_manifest_records_voice_licence(retried_render):
    assert retried_render.manifest["licence"] == "Apache-2.0"


@pytest.mark.model
def test_chapter_concatenates_its_lines_with_short_gaps(retried_render):
    def get_duration_s(entry):
        return soundfile.info(retried_render.directory / entry["audio"]).duration

    lines_duration_s = sum(map(get_duration_s, retried_render.manifest["lines"][:2]))
    assert lines_duration_s < get_duration_s(retried_render.manifest["chapters"][0]) < lines_duration_s + 1.5


@pytest.mark.model
def test_second_run_synthesises_only_changed_and_redone_lines(retried_render, output_directory, spy):
    shutil.copytree(retried_render.directory, output_directory)
    render_lines(output_directory, VERSES | {"GEN 1:2": "It was cold."}, redo=["GEN 2:1"])
    assert list(dict.fromkeys(spy.texts)) == ["It was cold.", "They came home."]


@pytest.mark.model
def test_second_run_resynthesises_when_weights_change(output_directory, spy, monkeypatch):
    first_manifest = render_lines(output_directory, ONE_LINE)
    monkeypatch.setattr(KokoroVoice, "list_model_files", lambda _: [Path(__file__)])
    second_manifest = render_lines(output_directory, ONE_LINE)
    assert len(spy.requests) == 2
    assert first_manifest["weights"] != second_manifest["weights"]


@pytest.mark.model
def test_failed_line_and_its_chapter_go_to_failed_directory(failed_render):
    failed_line = failed_render.manifest["lines"][0]
    assert failed_render.manifest["failed"] == ["GEN 1:1"]
    assert (failed_line["attempts"], failed_line["audio"]) == (3, "failed/GEN_1_1.wav")
    assert [path.name for path in (failed_render.directory / "chapters").glob("*.wav")] == ["GEN_2.wav"]


@pytest.mark.model
def test_accept_rejects_line_that_was_not_rendered(output_directory):
    with pytest.raises(InputError, match="Render it first"):
        render_lines(output_directory, accept=["GEN 1:1"])


@pytest.mark.model
def test_accept_passes_line_without_synthesis(accepted_render):
    assert accepted_render.spy.requests == []
    assert accepted_render.manifest["lines"][0]["accepted"]
    assert accepted_render.manifest["failed"] == []
    assert list((accepted_render.directory / "failed").iterdir()) == []


@pytest.mark.model
def test_accept_keeps_audio_that_user_heard(failed_render, accepted_render):
    flagged_audio = decode_audio(failed_render.directory / "failed/GEN_1_1.wav", "", 60)
    accepted_audio = decode_audio(accepted_render.directory / "lines/GEN_1_1.wav", "", 60)
    assert accepted_audio.content_hash == flagged_audio.content_hash


@pytest.mark.model
def test_manifest_paths_use_requested_format(accepted_render):
    assert accepted_render.manifest["lines"][0]["audio"] == "lines/GEN_1_1.mp3"
    assert accepted_render.manifest["chapters"][0]["audio"] == "chapters/GEN_1.mp3"


@pytest.mark.model
def test_chapter_timestamps_delimit_each_line(accepted_render, config):
    chapter = accepted_render.manifest["chapters"][0]
    first_span, second_span = chapter["times"]
    audio = decode_audio(accepted_render.directory / chapter["audio"], "", 60)
    second_line_audio = audio.slice_seconds(second_span["start_s"], second_span["end_s"])
    (transcript,) = load_recogniser(WHISPER_TINY, "en", config.models).transcribe([second_line_audio])
    assert transcript.text.strip(".") == "It was warm"
    assert audio.slice_seconds(first_span["end_s"] + 0.05, second_span["start_s"] - 0.05).peak < 0.001


@pytest.mark.model
def test_label_file_matches_chapter_timestamps(accepted_render):
    last_span = accepted_render.manifest["chapters"][0]["times"][-1]
    labels = (accepted_render.directory / "chapters/GEN_1.txt").read_text()
    assert labels.endswith(f"{last_span['start_s']}\t{last_span['end_s']}\tGEN 1:2\n")


@pytest.mark.model
def test_new_threshold_keeps_line_that_still_passes(retried_render, output_directory, spy, monkeypatch):
    shutil.copytree(retried_render.directory, output_directory)
    monkeypatch.setattr(pipeline, "get_cer_threshold", lambda *_: CerThreshold(0.2, "different"))
    manifest = render_lines(output_directory, {"GEN 1:2": VERSES["GEN 1:2"]})
    assert (manifest["failed"], spy.requests) == ([], [])


@pytest.mark.model
def test_new_threshold_flags_line_that_passed_old_one(retried_render, output_directory, monkeypatch):
    shutil.copytree(retried_render.directory, output_directory)
    monkeypatch.setattr(pipeline, "get_cer_threshold", lambda *_: CerThreshold(-1, "unreachable"))
    manifest = render_lines(output_directory, {"GEN 1:2": VERSES["GEN 1:2"]})
    assert manifest["lines"][0]["flags"] == ["error_rate"]


@pytest.mark.model
def test_line_is_flagged_unchecked_when_asr_hallucinates(output_directory, monkeypatch):
    monkeypatch.setattr(Recogniser, "transcribe", lambda *_: [Transcript("la la la", is_hallucination=True)])
    assert render_lines(output_directory, {"1": "Hello."})["lines"][0]["flags"] == ["unchecked"]


@pytest.mark.model
def test_render_command_exits_with_1_when_line_fails(cli, output_directory, tmp_path):
    script_path = write_script(tmp_path, ONE_LINE | {"2": "你好"})
    options = ["--lang", "en", "-o", output_directory, "--recogniser", WHISPER_TINY, "--json"]
    process = cli("render", script_path, *options, check=False)
    assert process.returncode == 1
    assert [line["passed"] for line in json.loads(process.stdout)["lines"]] == [True, False]
    assert "2 (unreadable)" in process.stderr


@pytest.fixture(scope="module")
def resumed_render(tmp_path_factory):
    """The interrupted format-1 render, run to completion."""
    directory = shutil.copytree(FORMAT_1_DIRECTORY / "interrupted", tmp_path_factory.mktemp("render") / "output")
    lines = {line.id: line.text for line in read_sentences(FORMAT_1_DIRECTORY / "script.tsv")}
    with pytest.MonkeyPatch.context() as monkeypatch:
        spy = SynthesisSpy().install(monkeypatch)
        return CompletedRender(directory, render_lines(directory, lines), spy)


@pytest.mark.model
def test_format_1_render_resumes_at_first_unfinished_line(resumed_render):
    assert resumed_render.spy.texts == ["They came home."]


@pytest.mark.model
def test_manifest_differs_from_format_1_only_in_transcript_and_error_keys(resumed_render):
    expected = json.loads((FORMAT_1_DIRECTORY / "manifest.json").read_text(encoding="utf-8"))
    manifest = resumed_render.manifest
    assert list(manifest) == list(expected)
    assert (manifest["weights"], manifest["failed"]) == (expected["weights"], expected["failed"])
    assert manifest["chapters"][0] == expected["chapters"][0]
    first_line = expected["lines"][0]
    first_line |= {"transcript": first_line.pop("heard"), "error": None}
    assert manifest["lines"][0] == first_line


@pytest.mark.model
def test_manifest_gives_error_for_line_without_audio(resumed_render):
    line = resumed_render.manifest["lines"][1]
    assert (line["audio"], line["transcript"]) == (None, None)
    assert "你好" in line["error"]


def test_store_reads_format_1_transcript():
    result = RenderStore(FORMAT_1_DIRECTORY / "interrupted").load_result(Sentence("GEN 1:1", ""))
    assert (result.transcript, result.error) == ("It was warm.", None)


def test_store_reads_format_1_error():
    result = RenderStore(FORMAT_1_DIRECTORY / "interrupted").load_result(Sentence("GEN 1:2", ""))
    assert result.transcript is None
    assert "script that English cannot read" in result.error


def test_store_writes_resume_state_under_format_1_keys(output_directory):
    shutil.copytree(FORMAT_1_DIRECTORY / "interrupted", output_directory)
    state_path = output_directory / ".results/line-GEN_1_1.json"
    expected = json.loads(state_path.read_bytes())
    expected |= {"transcript": expected.pop("heard"), "error": None}
    store, line = RenderStore(output_directory), Sentence("GEN 1:1", "It was warm.")
    store.save_attempt(
        line, store.load_attempt(line), attempt_count=1, unread=(), resume_state=store.load_resume_state(line)
    )
    assert json.loads(state_path.read_bytes()) == expected
