import pytest

from sikia.backends.audio_files import has_audio_suffix, strip_audio_suffix, validate_unique_file_stems
from sikia.backends.errors import InputError


@pytest.mark.parametrize("name", ["a/01.wav", "a/01.FLAC", "a/01.webm", "a/01.aif", "a/01.aiff", "a/01.mp3?version=2"])
def test_strip_audio_suffix_removes_suffix_and_query_string(name):
    assert strip_audio_suffix(name) == "a/01"


@pytest.mark.parametrize(("name", "expected"), [("01.m4a", True), ("Gen.1.1", False), ("01.wav.txt", False)])
def test_has_audio_suffix_matches_only_final_suffix(name, expected):
    assert has_audio_suffix(name) == expected


def test_validate_unique_file_stems_names_both_colliding_ids():
    with pytest.raises(InputError, match="“Gen 1:1” and “gen 1/1”"):
        validate_unique_file_stems(["Gen 1:1", "Gen 1:2", "gen 1/1"])
