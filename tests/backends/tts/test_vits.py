"""MMS voices against transformers, and VoiceLK voices against the stored output of coqui-tts."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import sikia
from sikia.backends.errors import ModelError
from sikia.backends.text.frontend import phonemise_text
from sikia.backends.text.lexicon import parse_lexicon
from sikia.backends.tts.installation import add_voice, create_voice
from sikia.backends.tts.vits.engine import MIN_TOKEN_COUNT
from sikia.backends.tts.vits.voicelk_g2p import to_voicelk_symbols
from tests.helpers.tiny_models import VOICELK_FIXTURE_DIRECTORY, create_mms_voice, create_voicelk_directory

NO_NOISE = {"noise": "0", "duration_noise": "0"}


@dataclass
class DirectoryCreatingPickle:
    """Unpickling an instance creates the directory `path`."""

    path: Path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.fixture(scope="module", autouse=True)
def cache_directory(tmp_path_factory):
    """An empty conversion cache that the module's tests share, so that each model is converted exactly once."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("SIKIA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def mms_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("mms")


@pytest.fixture(scope="module")
def synthesise_with_transformers(mms_directory):
    """Writes the model in `mms_directory`."""
    import torch

    model, tokeniser = create_mms_voice(mms_directory)
    model.noise_scale = model.noise_scale_duration = 0

    def synthesise(text):
        token_ids = tokeniser(text).input_ids
        with torch.no_grad():
            return model(torch.tensor([token_ids + [0] * (MIN_TOKEN_COUNT - len(token_ids))])).waveform[0].numpy()

    return synthesise


@pytest.fixture
def mms_voice(registry, mms_directory, synthesise_with_transformers):
    add_voice(registry, "mms", str(mms_directory), settings=NO_NOISE)
    return registry.get_voice("mms", "sw")


@pytest.fixture(scope="module")
def voicelk_directory(tmp_path_factory):
    """Like a real checkpoint, this one holds a pickled object that is not a tensor."""
    model_directory = create_voicelk_directory(tmp_path_factory.mktemp("coqui"))
    update_checkpoint(model_directory, lambda checkpoint: checkpoint.update(optimizer=np.float64(1.5)))
    return model_directory


@pytest.fixture
def voicelk_with_lexicon(config, tmp_path):
    """A voice whose checkpoint is empty, which is enough for G2P."""
    shutil.copy(VOICELK_FIXTURE_DIRECTORY / "config.json", tmp_path)
    (tmp_path / "best_model.pth").touch()
    lexicon = {
        "metadata": {},
        "en_lexicon": {"data": {"ipa": "deta", "read_as": "word"}},
        "si_lexicon": {"මම": {"ipa": "mama"}},
    }
    (tmp_path / "lexicon.json").write_text(json.dumps(lexicon))
    return create_voice("voicelk", str(tmp_path), None, {}, config.models)


def update_checkpoint(model_directory, update):
    import torch

    checkpoint = torch.load(model_directory / "best_model.pth")
    update(checkpoint)
    torch.save(checkpoint, model_directory / "best_model.pth")


@pytest.mark.model
def test_mms_language_is_read_from_tokeniser_config(mms_voice):
    assert mms_voice.metadata.languages == ("sw",)


@pytest.mark.model
@pytest.mark.parametrize(
    "text", ["a", "habari za asubuhi rafiki yangu mpendwa na familia yako yote huko nyumbani kijijini"]
)
def test_mms_stream_matches_transformers(mms_voice, synthesise_with_transformers, text):
    np.testing.assert_allclose(sikia.speak(text, "sw", "mms").samples, synthesise_with_transformers(text), atol=1e-3)


@pytest.mark.model
@pytest.mark.parametrize(
    ("text", "expected"), [("Nipe link ya Xiaomi", "nipe link ya shaomi"), ("Nipe charger", "nipe charja")]
)
def test_mms_symbols_respell_loanwords_and_lexicon_entries_in_swahili(mms_voice, text, expected):
    lexicon = parse_lexicon("Xiaomi = /ʃ a ˈɔ m i/", "sw")
    assert mms_voice.to_model_symbols(phonemise_text(text, "sw", lexicon)) == expected


@pytest.mark.model
def test_voicelk_audio_matches_coqui(registry, voicelk_directory):
    add_voice(registry, "voicelk", str(voicelk_directory), settings=NO_NOISE)
    expected = np.load(voicelk_directory / "expected.npy")
    np.testing.assert_allclose(sikia.speak("මම කරනවා.", "si", "voicelk").samples, expected, atol=1e-4)


@pytest.mark.model
def test_voicelk_audio_is_equal_for_text_and_its_ipa(registry, voicelk_directory):
    add_voice(registry, "voicelk", str(voicelk_directory))
    audio_from_ipa = sikia.speak("mamə .", "si", "voicelk", ipa=True)
    assert np.array_equal(audio_from_ipa.samples, sikia.speak("මම.", "si", "voicelk").samples)


@pytest.mark.model
def test_add_voice_never_runs_pickled_code(registry, tmp_path):
    model_directory = create_voicelk_directory(tmp_path)
    marker_path = tmp_path / "unpickled"
    update_checkpoint(model_directory, lambda checkpoint: checkpoint.update(extra=DirectoryCreatingPickle(marker_path)))
    with pytest.raises(ModelError):
        add_voice(registry, "voicelk", str(model_directory))
    assert not marker_path.exists()


@pytest.mark.model
def test_add_voice_registers_nothing_when_config_does_not_match_checkpoint(registry, tmp_path):
    model_directory = create_voicelk_directory(tmp_path)
    model_config = json.loads((model_directory / "config.json").read_text())
    model_config["characters"]["characters"] += "x"
    (model_directory / "config.json").write_text(json.dumps(model_config))
    with pytest.raises(ModelError, match="same training run"):
        add_voice(registry, "voicelk", str(model_directory))
    assert [voice.metadata.engine for voice in registry.list_voices()] == ["kokoro"] * 3


@pytest.mark.model
def test_hash_weights_is_equal_for_copied_model(config, voicelk_directory, tmp_path):
    copy_directory = shutil.copytree(voicelk_directory, tmp_path / "copy")
    original = create_voice("original", str(voicelk_directory), None, {}, config.models)
    assert create_voice("copy", str(copy_directory), None, {}, config.models).hash_weights() == original.hash_weights()


@pytest.mark.model
def test_loaded_voice_uses_replaced_weights(config, tmp_path):
    model_directory = create_voicelk_directory(tmp_path)
    voice = create_voice("voicelk", str(model_directory), None, {}, config.models)
    phonemised_text = phonemise_text("මම", "si")
    old_hash = voice.hash_weights()
    old_audio = voice.synthesise(phonemised_text)
    update_checkpoint(model_directory, lambda checkpoint: checkpoint["model"]["text_encoder.emb.weight"].neg_())
    assert voice.hash_weights() != old_hash
    assert not np.array_equal(voice.synthesise(phonemised_text).samples, old_audio.samples)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("කරනවා කරන්න පුළුවන් ධර්මය සිංහල කෘතිම.", "karənəʋaː karannə puɭuʋan d̪arməjə siŋhələ krut̪imə ."),
        ("check future quality require don't setState", "tʃɛk ˈfjutʃər ˈkwɑləti ˌriˈkwaɪər doʊnt sɛt steɪt"),
        ("I'm network flutter's throttling", "aɪm ˈnɛtˌwərk ˈflətərz ˈθrɑtəlɪŋ"),
        ("Microsoftලාගේ hundred read USB", "ˈmaɪˌkroʊˈsɔft laːgeː ˈhənərd rɛd ju ɛs bi"),
    ],
)
def test_to_voicelk_symbols_follows_training_conventions(text, expected):
    assert to_voicelk_symbols(phonemise_text(text, "si").units) == expected


def test_voicelk_lexicon_overrides_rules(voicelk_with_lexicon):
    assert voicelk_with_lexicon.to_model_symbols(phonemise_text("මම Data", "si")) == "mama deta"


def test_user_lexicon_overrides_voicelk_lexicon(voicelk_with_lexicon):
    phonemised_text = phonemise_text("මම", "si", parse_lexicon("මම = /m a m e/", "si"))
    assert voicelk_with_lexicon.to_model_symbols(phonemised_text) == "mame"
