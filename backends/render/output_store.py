"""The output directory of a render: audio per line and per chapter, the manifest, and the state needed to resume."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from sikia.backends.audio import Audio, decode_audio, write_audio_chunks
from sikia.backends.audio_encoding import FORMAT_BY_SUFFIX
from sikia.backends.audio_files import MAX_CLIP_DURATION_S, to_file_stem
from sikia.backends.evaluation.result_cache import CACHE_DIRECTORY_NAME
from sikia.backends.filesystem import write_atomically
from sikia.backends.render.asr_verification import RenderAttempt
from sikia.backends.render.manifest import LineTimestamps, RenderedChapter, RenderedLine, RenderManifest
from sikia.backends.sentence_lists import Sentence

SENTENCE_GAP_S = 0.7
CLAUSE_GAP_S = 0.35
MAX_LINE_DURATION_S = 10 * MAX_CLIP_DURATION_S
DEFAULT_CHAPTER_NAME = "script"
# An Audacity label track: each line's start, end and id, separated by tabs.
LABEL_FILE_SUFFIX = ".txt"
_VERSE_ID_PATTERN = re.compile(
    r"""
    (?P<chapter> .+ ) [:.]
    [0-9]+ [a-z]? ( -[0-9]+ )?    # 3, 3a or 3-5
    """,
    re.VERBOSE,
)
_SENTENCE_END_PATTERN = re.compile(r"[.?!]\W*$")
_LINE_ADAPTER = TypeAdapter(RenderedLine)


@dataclass(frozen=True)
class ResumeState:
    """What a later run needs in order to keep a line or to continue its attempts."""

    input_key: str
    """A hash of the text, its phones, the voice's weights and settings, and the seed."""
    total_attempt_count: int
    """Over all runs with this `input_key`."""
    verifier_key: str = ""
    """The `AsrVerifier.cache_key` of the last verification."""


def get_chapter_name(line: Sentence) -> str:
    """Return the line's `chapter` column if it has one, else the chapter of a verse id: "GEN 1" for "GEN 1:3"."""
    if line.chapter:
        return line.chapter
    match = _VERSE_ID_PATTERN.fullmatch(line.id)
    return match["chapter"] if match else DEFAULT_CHAPTER_NAME


@dataclass(frozen=True)
class RenderStore:
    output_directory: Path
    suffix: str = ".wav"
    """The format of the delivered files. Every line is also kept as WAV, so that chapters are built losslessly."""

    def load_resume_state(self, line: Sentence) -> ResumeState | None:
        """Return the stored state of `line`, or None if no run has recorded it."""
        if not self._get_state_path(line).exists():
            return None
        state = self._read_state(line)
        return ResumeState(state["key"], state["tries"], state.get("check", ""))

    def load_result(self, line: Sentence) -> RenderedLine:
        state = self._read_state(line)
        if "heard" in state:
            # The first state format has one key for the transcript or, when there is no audio, the error.
            state["transcript"] = state["heard"] if state["audio"] else None
            state["error"] = None if state["audio"] else state["heard"]
        return _LINE_ADAPTER.validate_python(state)

    def load_attempt(self, line: Sentence) -> RenderAttempt | None:
        """Return the stored attempt at `line`, or None if it has no audio file."""
        result = self.load_result(line)
        if not self._has_audio_file(result):
            return None
        return RenderAttempt(self._load_audio(result), result.flags, result.transcript, result.cer)

    def has_passed(self, line: Sentence) -> bool:
        """Return whether `line` passed and its audio file still exists."""
        result = self.load_result(line)
        return result.passed and self._has_audio_file(result)

    def save_attempt(
        self,
        line: Sentence,
        attempt: RenderAttempt,
        *,
        attempt_count: int,
        unread: Sequence[str],
        resume_state: ResumeState,
        accepted: bool = False,
    ) -> None:
        """Store `attempt` as the result of `line`. Failed audio goes in `failed/`, so it is not used by mistake."""
        state_path = self._get_state_path(line)
        # Removed first, so that an interruption cannot leave old state beside new audio.
        state_path.unlink(missing_ok=True)
        stem = to_file_stem(line.id)
        passed = accepted or not attempt.flags
        relative_path = self._prepare_output_path(f"lines/{stem}.wav", f"failed/{stem}.wav", passed)
        if attempt.audio:
            write_atomically(self.output_directory / relative_path, attempt.audio.encode())
        result = RenderedLine(
            id=line.id,
            text=line.text,
            audio=relative_path if attempt.audio else None,
            passed=passed,
            attempts=attempt_count,
            flags=attempt.flags,
            transcript=attempt.transcript,
            error=attempt.error,
            cer=attempt.character_error_rate,
            unread=tuple(unread),
            accepted=accepted,
        )
        state = asdict(result) | {
            "key": resume_state.input_key,
            "tries": resume_state.total_attempt_count,
            "check": resume_state.verifier_key,
        }
        write_atomically(state_path, json.dumps(state).encode())

    def export_line(self, line: Sentence) -> RenderedLine:
        """Encode the audio of `line` in the format of `suffix`, and return its result with that file's path."""
        result = self.load_result(line)
        if not result.audio or result.audio.endswith(self.suffix):
            return result
        relative_path = Path(result.audio).with_suffix(self.suffix)
        if not (self.output_directory / relative_path).exists():
            encoded = self._load_audio(result).encode_as(FORMAT_BY_SUFFIX[self.suffix])
            write_atomically(self.output_directory / relative_path, encoded)
        return replace(result, audio=relative_path.as_posix())

    def write_chapters(self, lines: Sequence[Sentence]) -> list[RenderedChapter]:
        """Concatenate the stored audio of `lines` into one audio file and one label file per chapter."""
        results_by_chapter = defaultdict(list)
        for line in lines:
            results_by_chapter[get_chapter_name(line)].append(self.load_result(line))
        return [self._write_chapter(name, results) for name, results in results_by_chapter.items()]

    def write_manifest(self, manifest: RenderManifest) -> None:
        content = json.dumps(manifest.to_json(), ensure_ascii=False, indent=1)
        write_atomically(self.output_directory / "manifest.json", content.encode())

    def _write_chapter(self, chapter_name: str, results: list[RenderedLine]) -> RenderedChapter:
        filename = f"{to_file_stem(chapter_name)}{self.suffix}"
        passed = all(result.passed for result in results)
        relative_path = self._prepare_output_path(f"chapters/{filename}", f"failed/chapter-{filename}", passed)
        results_with_audio = [result for result in results if result.audio]
        if not results_with_audio:
            return RenderedChapter(chapter_name, None, passed)

        timestamps = []

        def generate_chunks() -> Iterator[Audio]:
            """Yield one line at a time, to bound memory use, and record its timestamps."""
            start_s = 0.0
            for result in results_with_audio:
                speech = self._load_audio(result).trim_silence(below_peak_db=50, margin_s=0.05).apply_fade()
                timestamps.append(LineTimestamps(result.id, round(start_s, 3), round(start_s + speech.duration_s, 3)))
                gap_s = SENTENCE_GAP_S if _SENTENCE_END_PATTERN.search(result.text) else CLAUSE_GAP_S
                chunk = speech.pad_silence(0, gap_s)
                start_s += chunk.duration_s
                yield chunk

        path = self.output_directory / relative_path
        write_audio_chunks(path, generate_chunks())
        labels = "".join(f"{span.start_s}\t{span.end_s}\t{' '.join(span.id.split())}\n" for span in timestamps)
        write_atomically(path.with_suffix(LABEL_FILE_SUFFIX), labels.encode())
        return RenderedChapter(chapter_name, relative_path, passed, tuple(timestamps))

    def _prepare_output_path(self, passed_path: str, failed_path: str, passed: bool) -> str:
        """Delete earlier output at both paths, in every format, and return the path that `passed` selects."""
        for stale_path, suffix in product((passed_path, failed_path), (*FORMAT_BY_SUFFIX, LABEL_FILE_SUFFIX)):
            (self.output_directory / stale_path).with_suffix(suffix).unlink(missing_ok=True)
        return passed_path if passed else failed_path

    def _has_audio_file(self, result: RenderedLine) -> bool:
        return result.audio is not None and (self.output_directory / result.audio).exists()

    def _load_audio(self, result: RenderedLine) -> Audio:
        assert result.audio
        return decode_audio(self.output_directory / result.audio, result.audio, MAX_LINE_DURATION_S)

    def _read_state(self, line: Sentence) -> dict[str, Any]:
        state: dict[str, Any] = json.loads(self._get_state_path(line).read_bytes())
        return state

    def _get_state_path(self, line: Sentence) -> Path:
        """Return the JSON file that holds both the `RenderedLine` and the `ResumeState` of `line`."""
        return self.output_directory / CACHE_DIRECTORY_NAME / f"line-{to_file_stem(line.id)}.json"
