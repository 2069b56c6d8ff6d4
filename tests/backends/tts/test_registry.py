from dataclasses import replace

import pytest

import sikia
from sikia.backends.errors import InputError, ModelError
from sikia.backends.tts.metadata import VoiceMetadata

PRIVATE_VOICE = VoiceMetadata("native", ("sw",), "piper", "MIT", "A test voice.", path="absent.onnx", public=False)
REQUIRED_KEYS = 'languages = ["sw"]\nengine = "piper"\nlicence = "MIT"\nabout = ""\n'


def get_default_names(registry, lang="sw"):
    """Return the default voice's name among all voices and among public voices."""
    return tuple(registry.get_voice(None, lang, public_only).metadata.name for public_only in (False, True))


def test_default_voice_is_built_in_when_native_voice_is_private(registry):
    registry.save_voice(PRIVATE_VOICE)
    assert get_default_names(registry) == ("kokoro-female", "kokoro-female")


def test_default_voice_is_public_native_voice(registry):
    registry.save_voice(PRIVATE_VOICE)
    registry.apply_action("native", "show")
    assert get_default_names(registry) == ("native", "native")


def test_configured_default_outranks_native_voice(registry):
    registry.save_voice(replace(PRIVATE_VOICE, public=True))
    registry.apply_action("kokoro-male", "default")
    assert get_default_names(registry) == ("kokoro-male", "kokoro-male")


def test_configured_default_is_public_only_after_show(registry):
    registry.save_voice(PRIVATE_VOICE)
    registry.apply_action("native", "default")
    assert get_default_names(registry) == ("native", "kokoro-female")
    registry.apply_action("native", "show")
    assert get_default_names(registry) == ("native", "native")


def test_bilingual_voice_does_not_become_english_default(registry):
    registry.save_voice(replace(PRIVATE_VOICE, languages=("si", "en")))
    registry.apply_action("native", "default")
    assert [get_default_names(registry, lang)[0] for lang in ("si", "en")] == ["native", "kokoro-english"]


def test_remove_clears_voice_and_its_default(registry, data_directory):
    registry.save_voice(PRIVATE_VOICE)
    registry.apply_action("native", "default")
    registry.apply_action("native", "remove")
    assert "native" not in (data_directory / "voices.toml").read_text()


def test_apply_action_rejects_hiding_built_in_voice(registry):
    with pytest.raises(InputError, match="kokoro-male is built in"):
        registry.apply_action("kokoro-male", "hide")


def test_speak_does_not_fall_back_when_default_voice_is_missing(registry):
    registry.save_voice(replace(PRIVATE_VOICE, public=True))
    with pytest.raises(ModelError, match="native cannot load: its files are missing"):
        sikia.speak("leo", "sw")


def test_registry_reloads_voices_toml_after_external_edit(registry, data_directory):
    registry.save_voice(PRIVATE_VOICE)
    assert registry.get_metadata("native").licence == "MIT"
    path = data_directory / "voices.toml"
    path.write_text(path.read_text().replace("MIT", "Apache-2.0"))
    assert registry.get_metadata("native").licence == "Apache-2.0"


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("[voices", "not valid TOML"),
        ("voices = 3", "at voices: "),
        ("[voices]\nnative = 3", "at voices.native: "),
        ("default = 3", "at default: "),
        ('[voices.native]\nengine = "piper"', "at voices.native.languages: "),
        (f"[voices.native]\n{REQUIRED_KEYS}colour = 1", "at voices.native.colour: "),
        (f"[voices.native]\n{REQUIRED_KEYS}settings = 1", "at voices.native.settings: "),
        (f"[voices.native]\n{REQUIRED_KEYS.replace('piper', 'tacotron')}", "one of piper, .*got 'tacotron'"),
        (f"[voices.native]\n{REQUIRED_KEYS.replace('"sw"', '')}", "at least one language"),
    ],
)
def test_list_voices_rejects_invalid_voices_toml(registry, data_directory, content, expected_message):
    data_directory.mkdir()
    (data_directory / "voices.toml").write_text(content)
    with pytest.raises(InputError, match=expected_message):
        registry.list_voices()
