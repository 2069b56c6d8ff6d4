"""Piper voices, against piper-tts."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import sikia
from sikia.backends.audio import concatenate_audio
from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.text.english.arpabet import PHONES, REDUCED_VOWELS
from sikia.backends.text.frontend import phonemise_text
from sikia.backends.text.lexicon import parse_lexicon
from sikia.backends.text.types import Word
from sikia.backends.tts.installation import add_voice, create_voice
from sikia.backends.tts.vits.piper_g2p import to_espeak_symbols
from tests.helpers.tiny_models import create_multi_speaker_piper_voice, create_relabelled_piper_voice

LJSPEECH = "en_US-ljspeech-medium"
NO_NOISE = {"noise": "0", "duration_noise": "0"}
TEXT = "The quick brown fox jumps over the lazy dog again."
# Native words that together contain every phoneme of the language.
PHONEME_COVERAGE_TEXTS = {
    "sw": "ngoma nyumba chai shule thumni dhambi ghali jambo yeye rafiki vita bwana leo hapo dada kazi sasa kutembelea",
    "si": "අම්මා ඇස ඈත ඉර ඊයේ උණ ඌරා එක ඔබ ඕනෑ කරනවා ගඟ චාම් ජලය ටික ඩබල් තව දත සිංහල ෆෑන් පාර",
}


@pytest.fixture(scope="module")
def ljspeech_path():
    return create_voice(LJSPEECH, None, None, {}, Config.from_environment().models).metadata.path


@pytest.fixture(scope="module")
def multi_speaker_path(ljspeech_path, tmp_path_factory):
    model_path = tmp_path_factory.mktemp("piper") / "multi_speaker.onnx"
    create_multi_speaker_piper_voice(model_path, ljspeech_path)
    return model_path


def synthesise_with_piper_tts(model_path, speaker_id=None):
    from piper_tts import PiperVoice, SynthesisConfig

    config = SynthesisConfig(noise_scale=0, noise_w_scale=0, normalize_audio=False, speaker_id=speaker_id)
    return next(iter(PiperVoice.load(model_path).synthesize(TEXT, config))).audio_float_array


@pytest.mark.model
def test_piper_stream_matches_piper_tts(registry):
    model_path = add_voice(registry, LJSPEECH, settings=NO_NOISE).path
    audio = concatenate_audio(list(sikia.stream(TEXT, "en", LJSPEECH)))
    np.testing.assert_allclose(audio.samples, synthesise_with_piper_tts(model_path), atol=1e-3)


@pytest.mark.model
def test_piper_stream_starts_with_short_chunk(registry):
    add_voice(registry, LJSPEECH)
    assert next(sikia.stream(TEXT, "en", LJSPEECH)).duration_s < 0.3


@pytest.mark.model
def test_piper_audio_is_determined_by_seed(registry):
    add_voice(registry, "stochastic", LJSPEECH)
    first, other_seed, repeated = (sikia.speak("Hello there.", "en", "stochastic", seed).samples for seed in (1, 2, 1))
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other_seed)


@pytest.mark.model
def test_piper_language_is_read_from_config(registry, ljspeech_path, tmp_path):
    model_path = create_relabelled_piper_voice(tmp_path / "sw.onnx", ljspeech_path, "sw")
    assert add_voice(registry, "native", model_path).languages == ("sw",)


@pytest.mark.model
@pytest.mark.filterwarnings("ignore")
class TestMultiSpeakerModel:
    @pytest.mark.parametrize(("settings", "speaker_id"), [({}, 0), ({"speaker": "baraka"}, 1), ({"speaker": "0"}, 2)])
    def test_speaker_setting_selects_speaker_by_name(self, registry, multi_speaker_path, settings, speaker_id):
        add_voice(registry, "voice", str(multi_speaker_path), settings=NO_NOISE | settings)
        expected = synthesise_with_piper_tts(multi_speaker_path, speaker_id)
        np.testing.assert_allclose(sikia.speak(TEXT, "en", "voice").samples, expected, atol=1e-4)

    def test_reference_audio_differs_between_speakers(self, multi_speaker_path):
        assert not np.array_equal(*(synthesise_with_piper_tts(multi_speaker_path, speaker_id) for speaker_id in (0, 1)))

    def test_quantised_model_matches_piper_tts_for_numeric_speaker(self, registry, multi_speaker_path, tmp_path):
        from onnxruntime.quantization import QuantType, quantize_dynamic

        quantised_path = tmp_path / "quantised.onnx"
        quantize_dynamic(multi_speaker_path, quantised_path, weight_type=QuantType.QUInt8)
        shutil.copy(f"{multi_speaker_path}.json", f"{quantised_path}.json")
        add_voice(registry, "voice", str(quantised_path), settings=NO_NOISE | {"speaker": "1"})
        expected = synthesise_with_piper_tts(quantised_path, speaker_id=1)
        np.testing.assert_allclose(sikia.speak(TEXT, "en", "voice").samples, expected, atol=1e-4)

    def test_add_voice_rejects_unknown_speaker(self, registry, multi_speaker_path):
        with pytest.raises(InputError, match=r"speaker must be an id in \[0, 2\].*amani, baraka.*got '7'"):
            add_voice(registry, "voice", str(multi_speaker_path), settings={"speaker": "7"})


@pytest.mark.parametrize("lang", PHONEME_COVERAGE_TEXTS)
def test_to_espeak_symbols_adapts_english_phones_to_voice_language(lang):
    from piper_tts.phonemize_espeak import EspeakPhonemizer

    native_symbols = set("".join(EspeakPhonemizer().phonemize(lang, PHONEME_COVERAGE_TEXTS[lang])[0]))
    word = Word("all", "en", tuple((PHONES | REDUCED_VOWELS).values()))
    assert set(to_espeak_symbols(lang, [word])) <= native_symbols


def test_to_espeak_symbols_uses_lexicon_ipa():
    units = phonemise_text("Xiaomi na", "sw", parse_lexicon("Xiaomi = /ʃ a ˈɔ m i/", "sw")).units
    assert re.fullmatch("ʃaˈomi n.?a", to_espeak_symbols("sw", units))


def test_to_espeak_symbols_maps_ng_apostrophe_to_velar_nasal():
    assert re.fullmatch("n.?a ŋˈombe", to_espeak_symbols("sw", phonemise_text("na ng'ombe", "sw").units))


def test_to_espeak_symbols_is_thread_safe_across_languages():
    tasks = [
        partial(to_espeak_symbols, "en-us", phonemise_text("The children are reading", "en").units),
        partial(to_espeak_symbols, "sw", phonemise_text("Watoto wanasoma vitabu", "sw").units),
    ]
    expected = [{task()} for task in tasks]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda task: {task() for _ in range(1000)}, tasks)) == expected
