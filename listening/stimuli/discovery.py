"""Finds a study's audio sources: files in a directory or a zip archive, or sentences for TTS voices to synthesise."""

import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath

import av
import numpy as np

from sikia.backends.audio import SUPPORTED_CONTAINERS, Audio, decode_audio
from sikia.backends.audio_files import (
    MAX_CLIP_DURATION_S,
    REFERENCE_SYSTEM,
    filter_audio_files,
    list_visible_entries,
    normalise_file_name,
)
from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.filesystem import create_temporary_directory
from sikia.backends.sentence_lists import Sentence, read_sentences
from sikia.backends.tabular import InputFile
from sikia.backends.text.frontend import phonemise_sentence
from sikia.backends.text.lexicon import load_user_lexicon
from sikia.backends.tts.base import Voice
from sikia.backends.tts.metadata import Provenance
from sikia.backends.tts.registry import VoiceRegistry
from sikia.listening.stimuli.filename_parsing import parse_stimulus_filenames, strip_system_name
from sikia.listening.studies.settings import StudySettings

MAX_FILE_BYTES = 200_000_000
# Uncompressed.
MAX_ZIP_BYTES = 4_000_000_000
MAX_FILE_COUNT = 20_000
TEXT_FILENAMES = ("texts.csv", "texts.tsv", "texts.xlsx", "texts.txt")

# A file counts as truncated if it is shorter than its header declares by more than these tolerances.
WAV_SIZE_TOLERANCE_BYTES = 64
DURATION_TOLERANCE_S = 0.2
# An MP3 file declares its exact duration only in a Xing or Info header, near its start.
MP3_HEADER_SEARCH_BYTES = 4096

_LAYOUT_HINT = "Use one directory per system, with its audio files directly inside."


@dataclass(frozen=True)
class StimulusSource:
    """A lazy reference to one system's audio for one utterance."""

    system: str
    utterance_id: str
    display_name: str
    """Identifies the source in messages and metadata, such as "ours/01.wav"."""
    load_audio: Callable[[], Audio]
    """Returns the same audio on every call, and does not keep it in memory."""
    provenance: Provenance | None = None
    """Set if one of Sikia's voices synthesised the audio."""
    is_file: bool = False


@dataclass(frozen=True)
class StimulusSet:
    """All audio sources of a study, and the utterances' texts if there are any."""

    sources: list[StimulusSource]
    sentences: list[Sentence]


@dataclass(frozen=True)
class StimulusGrid:
    """Which systems have a file for which utterances, judging by file names only."""

    systems: list[str]
    systems_by_utterance: dict[str, set[str]]
    """Keyed by utterance id, in ascending order of system count, so that incomplete utterances come first."""

    @property
    def missing_count(self) -> int:
        return sum(len(self.systems) - len(systems) for systems in self.systems_by_utterance.values())


def build_stimulus_grid(path: Path) -> StimulusGrid:
    """Scan the directory or zip archive at `path`, without decoding any audio."""
    with _open_directory_or_zip(path) as directory:
        sources = _discover_files(directory).sources
    utterance_ids = map_utterance_ids(sources)
    systems_by_key: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        systems_by_key[normalise_file_name(source.utterance_id)].add(source.system)
    sorted_keys = sorted(systems_by_key, key=lambda key: (len(systems_by_key[key]), key))
    return StimulusGrid(
        systems=list(dict.fromkeys(source.system for source in sources)),
        systems_by_utterance={utterance_ids[key]: systems_by_key[key] for key in sorted_keys},
    )


def map_utterance_ids(sources: list[StimulusSource]) -> dict[str, str]:
    """Map each utterance id, normalised for case and Unicode form, to its first spelling in `sources`."""
    return {normalise_file_name(source.utterance_id): source.utterance_id for source in reversed(sources)}


@contextmanager
def open_stimulus_set(config: Config, settings: StudySettings) -> Iterator[StimulusSet]:
    """Yield the sources of `settings.clips`, or of `settings.sentences` with its voices and recordings.

    The sources can be loaded only inside the `with` block, which holds the zip archive or the synthesis cache open.
    """
    if settings.clips and not settings.sentences:
        with _open_directory_or_zip(settings.clips) as directory:
            yield _discover_files(directory)
    elif settings.sentences and not settings.clips:
        sentences = read_sentences(settings.sentences)
        with ExitStack() as stack:
            cache_directory = stack.enter_context(create_temporary_directory())
            sources = _create_synthesis_sources(config, sentences, settings, cache_directory)
            if settings.recordings:
                directory = stack.enter_context(_open_directory_or_zip(settings.recordings))
                sources += _find_reference_recordings(directory, sentences)
            _validate_source_count(len(sources))
            yield StimulusSet(sources, sentences)
    else:
        raise InputError(
            "Give either clips (a directory or zip file with one subdirectory per system), or sentences and voices."
        )


def _validate_source_count(source_count: int) -> None:
    if source_count > MAX_FILE_COUNT:
        raise InputError(
            f"A study can have at most {MAX_FILE_COUNT:,} clips, got {source_count:,}. Use fewer sentences or systems."
        )


def _create_synthesis_sources(
    config: Config, sentences: list[Sentence], settings: StudySettings, cache_directory: Path
) -> list[StimulusSource]:
    """Return a source per voice and sentence, which is synthesised on first load and cached in `cache_directory`."""
    lang = settings.lang
    if not (settings.voices and lang):
        raise InputError("To synthesise sentences, set both voices and lang (sw, si or en).")
    voice_names = list(dict.fromkeys(settings.voices))
    _validate_source_count(len(voice_names) * len(sentences))
    lexicon = load_user_lexicon(config, lang)

    def synthesise_sentence(voice: Voice, sentence: Sentence) -> Audio:
        phonemised_text = phonemise_sentence(sentence, lang, lexicon, use_ipa=bool(sentence.ipa))
        return voice.synthesise(phonemised_text, settings.seed)

    sources: list[StimulusSource] = []
    for voice_name in voice_names:
        voice = VoiceRegistry(config).get_voice(voice_name, lang)
        for sentence in sentences:
            cache_path = cache_directory / f"{len(sources)}.npz"
            source = StimulusSource(
                system=voice_name,
                utterance_id=sentence.id,
                display_name=f"{voice_name}/{sentence.id}",
                load_audio=partial(_load_cached_audio, cache_path, partial(synthesise_sentence, voice, sentence)),
                provenance=voice.get_provenance(settings.seed, from_ipa=bool(sentence.ipa)),
            )
            sources.append(source)
    return sources


def _load_cached_audio(cache_path: Path, synthesise: Callable[[], Audio]) -> Audio:
    """Return the audio at `cache_path`, calling `synthesise` to create it if needed. The cache is lossless."""
    if cache_path.exists():
        with np.load(cache_path) as arrays:
            return Audio(arrays["samples"], int(arrays["sample_rate"]))
    audio = synthesise()
    np.savez(cache_path, samples=audio.samples, sample_rate=audio.sample_rate)
    return audio


def _find_reference_recordings(directory: InputFile, sentences: list[Sentence]) -> list[StimulusSource]:
    """Return the files in `directory` that are named after a sentence id, as sources of the reference system."""
    sentence_keys = {normalise_file_name(sentence.id) for sentence in sentences}
    sources = [
        source
        for source in _list_system_sources(_skip_wrapper_directories(directory), REFERENCE_SYSTEM)
        if normalise_file_name(source.utterance_id) in sentence_keys
    ]
    if not sources:
        raise InputError(f"No recording is named after a sentence id, such as {sentences[0].id}.wav.")
    return sources


@contextmanager
def _open_directory_or_zip(path: Path) -> Iterator[InputFile]:
    """Yield the root of a directory or zip archive. An archive is never extracted, which prevents path traversal."""
    if path.is_dir():
        yield path.resolve()
        return
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path.name} is not a directory or a zip file.")
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if len(members) > MAX_FILE_COUNT or sum(member.file_size for member in members) > MAX_ZIP_BYTES:
            raise InputError(
                f"{path.name} exceeds the limit of {MAX_FILE_COUNT:,} files or "
                f"{MAX_ZIP_BYTES // 10**9} GB uncompressed."
            )
        for member in members:  # Some Windows programs write backslashes as path separators.
            member.filename = member.filename.replace("\\", "/")
        archive.NameToInfo = {member.filename: member for member in members}
        yield zipfile.Path(archive)


def _list_entries(directory: InputFile) -> list[InputFile]:
    entries: Iterable[InputFile] = directory.iterdir()
    return list_visible_entries(entries)


def _list_subdirectories(directory: InputFile) -> list[InputFile]:
    return [entry for entry in _list_entries(directory) if entry.is_dir()]


def _list_audio_files(directory: InputFile) -> list[InputFile]:
    return filter_audio_files(_list_entries(directory))


def _find_text_file(directory: InputFile) -> InputFile | None:
    return next((entry for entry in _list_entries(directory) if entry.name.lower() in TEXT_FILENAMES), None)


def _skip_wrapper_directories(directory: InputFile) -> InputFile:
    """Descend through directories that contain only one subdirectory, which archivers often add."""
    while True:
        subdirectories = _list_subdirectories(directory)
        if len(subdirectories) != 1 or _list_audio_files(directory) or _find_text_file(directory):
            return directory
        directory = subdirectories[0]


def _discover_files(input_directory: InputFile) -> StimulusSet:
    """Find the audio files and texts in `input_directory`: one subdirectory per system, or else a flat layout."""
    root = _skip_wrapper_directories(input_directory)
    sources = []
    for directory in _list_subdirectories(root):
        system_sources = _list_system_sources(directory, _parse_system_name(directory.name))
        if not system_sources:
            raise InputError(f"The directory {directory.name} contains no clips. {_LAYOUT_HINT}")
        sources += system_sources
    # On disk, a single subdirectory is a system. In a zip archive it may be only a wrapper.
    if not sources and isinstance(root, Path) and root != input_directory:
        sources = _list_system_sources(root, _parse_system_name(root.name))
    sources = _strip_system_names(sources or _list_flat_sources(root))
    _validate_source_count(len(sources))
    text_file = _find_text_file(root)
    return StimulusSet(sources, read_sentences(text_file) if text_file else [])


def _list_flat_sources(directory: InputFile) -> list[StimulusSource]:
    """Infer the systems from the file names, or else treat `directory` as one system with the directory's name."""
    files = _list_audio_files(directory)
    if not files:
        raise InputError(f"{directory.name} contains no clips. {_LAYOUT_HINT}")
    stems = [PurePath(file.name).stem for file in files]
    if keys := parse_stimulus_filenames(stems):
        return [
            create_file_source(file, _parse_system_name(keys[stem].system), keys[stem].utterance_id)
            for file, stem in zip(files, stems, strict=True)
        ]
    if isinstance(directory, zipfile.Path) and not directory.at:
        raise InputError(
            f"The clips in {directory.name} are at its top level, and their names do not identify a system. Put each "
            "system's clips in a directory, or name them like ours_01.wav and baseline_01.wav."
        )
    return _list_system_sources(directory, _parse_system_name(directory.name or "system"))


def _strip_system_names(sources: list[StimulusSource]) -> list[StimulusSource]:
    """Read ours/ours_01.wav as utterance "01", if doing so gives the systems more utterance ids in common."""
    stripped_sources = [
        replace(source, utterance_id=strip_system_name(source.utterance_id, source.system)) for source in sources
    ]
    return min(sources, stripped_sources, key=lambda candidate: len(map_utterance_ids(candidate)))


def _parse_system_name(name: str) -> str:
    """Validate a system name from a path, and normalise the case of "reference"."""
    if name.startswith("(") or "\n" in name:
        raise InputError(
            f'A system name must not contain a line break or start with "(", which marks generated clips, got '
            f"{name!r}. Rename the directory."
        )
    return REFERENCE_SYSTEM if name.lower() == REFERENCE_SYSTEM else name


def _list_system_sources(directory: InputFile, system: str) -> list[StimulusSource]:
    return [create_file_source(file, system, PurePath(file.name).stem) for file in _list_audio_files(directory)]


def create_file_source(
    file: InputFile, system: str, utterance_id: str, provenance: Provenance | None = None
) -> StimulusSource:
    """Return a source that reads and decodes `file` on every load."""
    display_name = f"{system}/{file.name}"
    load_audio = partial(_read_audio_file, file, display_name)
    return StimulusSource(system, utterance_id, display_name, load_audio, provenance, is_file=True)


def _read_audio_file(file: InputFile, display_name: str) -> Audio:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError, RuntimeError, zipfile.BadZipFile, zlib.error:
        raise InputError(f"{display_name} cannot be read: it is corrupt, locked or password-protected.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{display_name} is larger than {MAX_FILE_BYTES // 10**6} MB.")
    audio = decode_audio(data, display_name, MAX_CLIP_DURATION_S)
    if _is_truncated(data, audio):
        raise InputError(f"{display_name} is truncated: it is shorter than its header declares. Copy it again.")
    return audio


def _is_truncated(data: bytes, audio: Audio) -> bool:
    """Return whether the file `data`, which decodes to `audio`, is shorter than its header declares."""
    if data.startswith(b"RIFF"):
        declared_bytes = int.from_bytes(data[4:8], "little") + 8  # The size field excludes the first 8 bytes.
        # An encoder that writes to a pipe cannot know the size, and declares a huge placeholder.
        return len(data) + WAV_SIZE_TOLERANCE_BYTES < declared_bytes <= MAX_FILE_BYTES
    with av.open(io.BytesIO(data), "r", options={"format_whitelist": SUPPORTED_CONTAINERS}) as container:
        header = data[:MP3_HEADER_SEARCH_BYTES]
        has_exact_duration = container.format.name != "mp3" or b"Xing" in header or b"Info" in header
        declared_duration_s = (container.duration or 0) / av.time_base
    return has_exact_duration and declared_duration_s > audio.duration_s + DURATION_TOLERANCE_S
