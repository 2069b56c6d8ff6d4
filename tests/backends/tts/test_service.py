"""Voice resolution and audio caching, with Kokoro's synthesis replaced by a stub."""

from dataclasses import replace

import numpy as np
import pytest

from sikia.backends.audio import concatenate_audio
from sikia.backends.errors import InputError
from sikia.backends.models.hub import HubModel
from sikia.backends.tts.audio_cache import MemoryAudioCache
from sikia.backends.tts.kokoro.engine import KokoroVoice
from sikia.backends.tts.metadata import VoiceMetadata
from sikia.backends.tts.service import SpeechOptions, SynthesisService
from tests.helpers.factories import generate_tone

EXAMPLE = SpeechOptions("Habari za asubuhi.", "sw")
PRACTICE_WORD = SpeechOptions("water", "en")


@pytest.fixture(autouse=True)
def synthesis_requests(monkeypatch):
    """The requests that the stub has received. It yields two chunks for each."""
    requests = []

    def generate_chunks(voice, request):
        requests.append(request)
        yield generate_tone(300)
        yield generate_tone(400)

    monkeypatch.setattr(KokoroVoice, "generate_chunks", generate_chunks)
    monkeypatch.setattr(KokoroVoice, "hash_weights", lambda voice: "weights")
    monkeypatch.setattr(HubModel, "is_cached", True)
    return requests


@pytest.fixture
def config(config, tmp_path):
    return replace(config, models=replace(config.models, cache_directory=tmp_path / "cache"))


@pytest.fixture
def service(config):
    return SynthesisService.create_for_server(config, {"sw": [EXAMPLE.text]})


def consume_stream(stream):
    return concatenate_audio([stream.first_chunk, *(stream.remaining_chunks or ())])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (SpeechOptions("Habari za asubuhi"), ("sw", "kokoro-female")),
        (SpeechOptions("The children are reading"), ("en", "kokoro-english")),
        (SpeechOptions("The children are reading", voice_name="kokoro-male"), ("sw", "kokoro-male")),
        (SpeechOptions("The children are reading", lang="si"), ("si", "kokoro-female")),
    ],
)
def test_resolve_options_fills_in_language_and_voice(service, options, expected):
    resolved = service.resolve_options(options)
    assert (resolved.lang, resolved.voice_name) == expected


def test_resolve_voice_hides_private_voice_on_server(service, config):
    service.registry.save_voice(VoiceMetadata("private", ("sw",), "piper", "MIT", "", public=False))
    assert SynthesisService(config).resolve_voice("private", "sw").metadata.name == "private"
    with pytest.raises(InputError, match=r"Choose from: kokoro-female, kokoro-male\.$"):
        service.resolve_voice("private", "sw")


def test_resolve_voice_installs_no_catalogue_voice_on_server(service, monkeypatch):
    monkeypatch.setattr("sikia.backends.tts.installation.add_voice", lambda *_, **__: pytest.fail("installed"))
    with pytest.raises(InputError, match="no voice called 'piper-swahili'"):
        service.resolve_voice("piper-swahili", "sw")


def test_phonemise_prefers_lexicon_text_to_lexicon_path_to_data_directory(service, data_directory, tmp_path):
    data_directory.mkdir()
    (data_directory / "lexicon.csv").write_text("word,say\npaka,moja\nmbwa,moja\nkuku,moja\n")
    (tmp_path / "extra.csv").write_text("word,say\nmbwa,mbili\nkuku,mbili\n")
    options = SpeechOptions("paka mbwa kuku", "sw", lexicon_path=tmp_path / "extra.csv", lexicon_text="kuku = tatu")
    assert service.phonemise(options).spoken == "moja mbili tatu"


def test_synthesise_text_passes_seed_and_speed_to_voice(config, synthesis_requests):
    SynthesisService(config).synthesise_text(replace(EXAMPLE, seed=7, speed=1.5))
    assert [(request.seed, request.speed) for request in synthesis_requests] == [(7, 1.5)]


@pytest.mark.parametrize("options", [EXAMPLE, PRACTICE_WORD])
def test_get_cached_stream_returns_audio_of_completed_stream(service, synthesis_requests, options):
    assert service.get_cached_stream(options) is None
    audio = consume_stream(service.start_stream(options))
    np.testing.assert_allclose(consume_stream(service.get_cached_stream(options)).samples, audio.samples, atol=2**-15)
    assert len(synthesis_requests) == 1


@pytest.mark.parametrize("options", [EXAMPLE, PRACTICE_WORD])
def test_start_stream_reuses_audio_cached_while_queued(service, synthesis_requests, options):
    for _ in range(2):
        consume_stream(service.start_stream(options))
    assert len(synthesis_requests) == 1


def test_start_stream_does_not_cache_abandoned_example(service):
    service.start_stream(EXAMPLE).remaining_chunks.close()
    assert not service.has_cached_example(EXAMPLE)


@pytest.mark.parametrize("changes", [{"voice_name": "kokoro-male"}, {"speed": 1.5}, {"seed": 1}])
def test_has_cached_example_is_false_for_other_options(service, changes):
    consume_stream(service.start_stream(EXAMPLE))
    assert service.has_cached_example(EXAMPLE)
    assert not service.has_cached_example(replace(EXAMPLE, **changes))


@pytest.mark.parametrize(
    "options", [SpeechOptions("Siri yangu.", "sw"), replace(EXAMPLE, lexicon_text="habari = siri"), PRACTICE_WORD]
)
def test_start_stream_writes_no_typed_text_to_disk(service, config, options):
    consume_stream(service.start_stream(options))
    assert not list(config.models.cache_directory.rglob("*"))


def test_start_stream_does_not_cache_long_english_text(service):
    options = SpeechOptions("water " * 7, "en")
    consume_stream(service.start_stream(options))
    assert service.get_cached_stream(options) is None


def test_memory_audio_cache_evicts_oldest_entry_beyond_capacity():
    cache = MemoryAudioCache(max_duration_s=2.5)
    for key in "abc":
        cache.put(key, generate_tone(duration_s=1))
    assert [key for key in "abc" if cache.get(key)] == ["b", "c"]
