"""Infers the system and the utterance id from file names such as ours/01.wav, ours_01.wav or 01-ours.wav."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from sikia.backends.audio_files import strip_audio_suffix
from sikia.backends.errors import InputError

_SEPARATOR_PATTERN = re.compile(r"[-_ ]+")
_UTTERANCE_ID_PATTERN = re.compile(
    r"(u|utt|utterance|sent|sentence|sample|text|item|trial|clip)[-_ ]?[0-9]", re.IGNORECASE
)
# How many separators from each end of a name are tried as the split point.
MAX_SEPARATOR_COUNT = 8
# In a plausible split, each prefix occurs with at least this many suffixes on average, and vice versa.
MIN_GRID_CROSSING = 1.5


@dataclass(frozen=True)
class StimulusKey:
    system: str
    utterance_id: str


# One candidate split of all names: each name's (prefix, suffix), one being the system and the other the utterance id.
_NameSplit = dict[str, tuple[str, str]]


def parse_stimulus_filenames(names: Sequence[str]) -> dict[str, StimulusKey] | None:
    """Split each file name or path into a system and an utterance id.

    Paths are split at the first directory that varies. Other names are split at the separator that gives the most
    complete grid of systems by utterances.

    Returns:
        The key of each name, or None if the names do not identify two or more systems.

    Raises:
        InputError: Two different splits give equally complete grids.
    """
    paths = _split_relative_paths(names)
    if all(len(components) > 1 for components in paths.values()):
        keys = _orient_split({name: (components[0], "/".join(components[1:])) for name, components in paths.items()})
        return {
            name: StimulusKey(key.system, strip_system_name(key.utterance_id, key.system)) for name, key in keys.items()
        }

    stems = {name: "/".join(components) for name, components in paths.items()}
    splits = [split for split in _generate_splits(stems) if _is_grid(split)]
    if not splits:
        return None
    max_fill_ratio = max(map(_compute_fill_ratio, splits))
    best_split, *tied_splits = [split for split in splits if _compute_fill_ratio(split) == max_fill_ratio]
    for tied_split in tied_splits:
        if _get_grid_shape(tied_split) != _get_grid_shape(best_split):
            name = names[0]
            raise InputError(
                f"Is the system of {name} {_orient_split(best_split)[name].system!r} or "
                f"{_orient_split(tied_split)[name].system!r}? The names are ambiguous. Put the system in its own "
                "directory or column."
            )
    return _orient_split(best_split)


def extract_utterance_ids(keys: Sequence[StimulusKey]) -> list[str]:
    """Return an utterance id for each key whose system is known and whose `utterance_id` is still a file path.

    The directories common to all paths, the audio suffix and the system's name are removed.
    """
    paths = _split_relative_paths([key.utterance_id for key in keys])
    utterance_ids = []
    for key in keys:
        *directories, stem = paths[key.utterance_id]
        components = [directory for directory in directories if directory.casefold() != key.system.casefold()]
        if stem.casefold() != key.system.casefold() or not components:
            components.append(strip_system_name(stem, key.system))
        utterance_ids.append("/".join(components))
    return utterance_ids


def strip_system_name(stem: str, system: str) -> str:
    """Remove `system` from the start or the end of `stem`: "ours_01" and "01_ours" both give "01"."""
    name = re.escape(system)
    separator = _SEPARATOR_PATTERN.pattern
    return re.sub(f"^{name}{separator}(?=.)|(?<=.){separator}{name}$", "", stem, count=1, flags=re.IGNORECASE)


def _split_relative_paths(names: Sequence[str]) -> dict[str, list[str]]:
    """Return each name's path components, without the audio suffix and the leading directories common to all names."""
    paths = {name: re.split(r"[/\\]+", strip_audio_suffix(name)) for name in names}
    directories_by_depth = zip(*(components[:-1] for components in paths.values()), strict=False)
    common_depth = len(list(takewhile(lambda directories: len(set(directories)) == 1, directories_by_depth)))
    return {name: components[common_depth:] for name, components in paths.items()}


def _generate_splits(stems: Mapping[str, str]) -> Iterator[_NameSplit]:
    """Yield the splits of all stems at their first separator, then at their last, their second, and so on."""
    separators = {name: list(_SEPARATOR_PATTERN.finditer(stem)) for name, stem in stems.items()}
    for offset in range(min(MAX_SEPARATOR_COUNT, *map(len, separators.values()))):
        for index in (offset, -1 - offset):
            yield {
                name: (stem[: separators[name][index].start()], stem[separators[name][index].end() :])
                for name, stem in stems.items()
            }


def _get_grid_shape(split: _NameSplit) -> tuple[int, int]:
    """Return the number of distinct prefixes and the number of distinct suffixes."""
    return len({prefix for prefix, _ in split.values()}), len({suffix for _, suffix in split.values()})


def _is_grid(split: _NameSplit) -> bool:
    """Return whether prefixes and suffixes both vary and are crossed, as systems and utterances would be."""
    shape = _get_grid_shape(split)
    return min(shape) > 1 and len(set(split.values())) >= MIN_GRID_CROSSING * max(shape)


def _compute_fill_ratio(split: _NameSplit) -> float:
    """Return the fraction of all (prefix, suffix) combinations that occur."""
    prefix_count, suffix_count = _get_grid_shape(split)
    return len(set(split.values())) / (prefix_count * suffix_count)


def _orient_split(split: _NameSplit) -> dict[str, StimulusKey]:
    """Take the prefix as the system, unless the prefixes resemble utterance ids more than the suffixes do."""
    prefixes, suffixes = zip(*split.values(), strict=True)
    if _is_grid(split) and _score_as_utterance_ids(prefixes) > _score_as_utterance_ids(suffixes):
        return {name: StimulusKey(system=suffix, utterance_id=prefix) for name, (prefix, suffix) in split.items()}
    return {name: StimulusKey(system=prefix, utterance_id=suffix) for name, (prefix, suffix) in split.items()}


def _score_as_utterance_ids(values: Sequence[str]) -> int:
    """Return 3 if all `values` look like "utt1", 2 if all are numbers, 1 if all contain a digit, and otherwise 0."""
    if all(_UTTERANCE_ID_PATTERN.match(value) for value in values):
        return 3
    if all(value.isdecimal() for value in values):
        return 2
    return int(all(re.search("[0-9]", value) for value in values))
