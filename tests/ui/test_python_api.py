import inspect

import pytest

import sikia

SYNTHESIS_PARAMETERS = ["text", "lang", "voice", "seed", "speed", "ipa"]


@pytest.mark.parametrize(
    ("function", "expected_parameters"),
    [
        (sikia.read, ["text", "lang", "lexicon", "plain_numbers"]),
        (sikia.speak, SYNTHESIS_PARAMETERS),
        (sikia.stream, SYNTHESIS_PARAMETERS),
        (sikia.score, ["word", "audio", "phones", "scorer"]),
        (sikia.summarise, ["ratings", "columns", "scores", "scale", "margin"]),
    ],
)
def test_function_keeps_released_parameters(function, expected_parameters):
    assert list(inspect.signature(function).parameters)[: len(expected_parameters)] == expected_parameters


def test_read_applies_lexicon_of_data_directory(data_directory):
    data_directory.mkdir()
    (data_directory / "lexicon.csv").write_text("word,say,lang\nXiaomi,shaomi,sw\n")
    assert sikia.read("Xiaomi", "sw").ipa == sikia.read("shaomi", "sw").ipa


def test_speak_raises_sikia_error_for_unknown_voice():
    with pytest.raises(sikia.SikiaError, match="kokoro-female"):
        sikia.speak("leo", "sw", voice="nobody")
