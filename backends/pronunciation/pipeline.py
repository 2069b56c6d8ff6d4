"""Scoring a recording of an English word or phrase, and reading a table of recordings to score."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sikia.backends.audio import Audio, decode_audio
from sikia.backends.mel import MEL_SAMPLE_RATE_HZ
from sikia.backends.pronunciation.canonical_pronunciation import build_phrase_prompt
from sikia.backends.pronunciation.endpointing import MAX_RECORDING_DURATION_S, validate_recording
from sikia.backends.pronunciation.types import PhraseScore, Scorer, WordScore
from sikia.backends.tabular import ColumnAliases, read_table

REQUIRED_COLUMNS: ColumnAliases = {
    "audio": ("audio", "file", "path", "recording", "wav", "file name"),
    "word": ("word", "text", "target"),
}
OPTIONAL_COLUMNS: ColumnAliases = {"phones": ("phones", "phonemes", "arpabet")}


@dataclass(frozen=True)
class RecordingTableRow:
    listed_path: str
    """The `audio` cell, as written in the table."""
    path: Path
    word: str
    phones: str


def score_recording(
    scorer: Scorer, text: str, audio: str | Path | bytes | Audio, phones: str | Sequence[str] | None = None
) -> WordScore | PhraseScore:
    """Score how well `audio` pronounces `text`.

    Args:
        scorer: The scoring model.
        text: An English word, which gives a `WordScore`, or a phrase, which gives a `PhraseScore`.
        audio: A path, the content of an audio file, or decoded audio at any sample rate.
        phones: The ARPAbet pronunciation of a single word, overriding the dictionary.

    Raises:
        RecordingError: The recording cannot be scored. The message tells the learner what to change.
        InputError: `text` or `phones` is invalid, or `audio` cannot be decoded.
    """
    prompt = build_phrase_prompt(text, phones)
    if not isinstance(audio, Audio):
        display_name = "The recording" if isinstance(audio, bytes) else Path(audio).name
        audio = decode_audio(audio, display_name, MAX_RECORDING_DURATION_S)
    validate_recording(audio)
    recording = audio.resample(MEL_SAMPLE_RATE_HZ)
    if len(prompt.words) == 1:
        return scorer.score_word(recording, prompt.words[0])
    return scorer.score_phrase(recording, prompt)


def read_recording_table(table_path: Path) -> list[RecordingTableRow]:
    """Read a table with the columns `audio`, `word` and optionally `phones`."""
    table = read_table(table_path, REQUIRED_COLUMNS, OPTIONAL_COLUMNS)
    return [
        RecordingTableRow(
            listed_path=row["audio"],
            path=_resolve_audio_path(row["audio"], table_path.parent),
            word=row["word"],
            phones=row.get("phones", ""),
        )
        for _, row in table.iterate_rows()
    ]


def _resolve_audio_path(listed_path: str, table_directory: Path) -> Path:
    """Resolve `listed_path` against `table_directory`, or against the working directory if it exists only there."""
    path = Path(listed_path.replace("\\", "/"))
    if path.is_file() and not (table_directory / path).is_file():
        return path
    return table_directory / path
