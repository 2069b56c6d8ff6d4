"""Matching audio files, in a directory or a zip archive, to the sentence ids that they are named after."""

import re
import unicodedata
import zipfile
from collections.abc import Iterable
from pathlib import Path

from sikia.backends.errors import InputError
from sikia.backends.filesystem import truncate_file_stem

# The name of the system that consists of human recordings.
REFERENCE_SYSTEM = "reference"
MAX_CLIP_DURATION_S = 120
MAX_STEM_CHARACTERS = 100
# Suffixes that mark a name in a table as the name of an audio file. Decoding does not depend on the suffix.
AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aac", ".webm", ".aif", ".aiff")
# The optional group matches the query string of a URL.
_AUDIO_SUFFIX_PATTERN = re.compile(rf"(?:{'|'.join(map(re.escape, AUDIO_SUFFIXES))})(?:\?.*)?$", re.IGNORECASE)
_NON_AUDIO_NAME_PATTERN = re.compile(
    r"""
    (readme | licen[cs]e | copying | notes?) (\.[a-z]{2})?
    | .* \. (txt | csv | tsv | jsonl? | lab | md | rst | toml | ya?ml | xlsx | docx? | odt | rtf | pdf | html? | log
            | db | ini | textgrid | png | jpe?g | npy | py | sh | zip)
    """,
    re.VERBOSE | re.IGNORECASE,
)


def has_audio_suffix(name: str) -> bool:
    """Return whether the file name or URL `name` ends in one of `AUDIO_SUFFIXES`, ignoring case and a query string."""
    return bool(_AUDIO_SUFFIX_PATTERN.search(name))


def strip_audio_suffix(name: str) -> str:
    """Remove an audio suffix, and any query string after it, from the file name or URL `name`."""
    return _AUDIO_SUFFIX_PATTERN.sub("", name)


def list_visible_entries[Entry: Path | zipfile.Path](entries: Iterable[Entry]) -> list[Entry]:
    """Sort `entries` by name, excluding hidden files and macOS archive metadata."""
    visible_entries = [entry for entry in entries if not entry.name.startswith((".", "__MACOSX"))]
    return sorted(visible_entries, key=lambda entry: entry.name)


def filter_audio_files[Entry: Path | zipfile.Path](entries: Iterable[Entry]) -> list[Entry]:
    """Return the visible files of `entries` that may be audio, sorted by name.

    The decoder detects the format from the content, so only names of known non-audio files are excluded.
    """
    return [
        entry
        for entry in list_visible_entries(entries)
        if entry.is_file() and not _NON_AUDIO_NAME_PATTERN.fullmatch(entry.name)
    ]


def normalise_file_name(name: str) -> str:
    """Return a key that is equal for names that Windows, macOS or Linux would treat as the same file."""
    return unicodedata.normalize("NFC", name).casefold()


def to_file_stem(sentence_id: str) -> str:
    """Convert `sentence_id` to a file stem that is valid on Windows, macOS and Linux."""
    sanitised_id = re.sub(r'[\x00-\x20/\\:*?"<>|]+', "_", sentence_id).strip("._")
    return truncate_file_stem(sanitised_id[:MAX_STEM_CHARACTERS]) or "_"


def validate_unique_file_stems(sentence_ids: Iterable[str]) -> None:
    """Raise `InputError` if two of `sentence_ids` map to the same file."""
    id_by_key: dict[str, str] = {}
    for sentence_id in sentence_ids:
        key = _to_lookup_key(sentence_id)
        if key in id_by_key:
            raise InputError(
                f"The ids “{id_by_key[key]}” and “{sentence_id}” map to the same file name. Rename one of them."
            )
        id_by_key[key] = sentence_id


def find_audio_files_by_id(directory: Path, sentence_ids: Iterable[str]) -> dict[str, Path]:
    """Map each of `sentence_ids` to its audio file in `directory`. Ids without a file are omitted."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory.")
    path_by_key = {_to_lookup_key(path.stem): path for path in filter_audio_files(directory.iterdir())}
    key_by_id = {sentence_id: _to_lookup_key(sentence_id) for sentence_id in sentence_ids}
    return {sentence_id: path_by_key[key] for sentence_id, key in key_by_id.items() if key in path_by_key}


def _to_lookup_key(sentence_id: str) -> str:
    return normalise_file_name(to_file_stem(sentence_id))
