"""The settings of an Orpheus voice: their defaults and their accepted values."""

import math
from collections.abc import Callable
from dataclasses import asdict

from sikia.backends.errors import InputError
from sikia.backends.tts.metadata import SECRET_SETTING, VoiceSettings
from sikia.backends.tts.orpheus.tokens import CODEBOOK_SIZE, SamplingParameters

# A token covers at least one byte, so a tag of this size leaves room for text in every prompt.
MAX_SPEAKER_BYTES = 64
MAX_TIMEOUT_S = 86_400

DEFAULT_SETTINGS: VoiceSettings = {
    "speaker": "openbible_swa_0001",
    **asdict(SamplingParameters()),
    "snac": "hubertsiuzdak/snac_24khz",
}
DEFAULT_REMOTE_SETTINGS: VoiceSettings = {**DEFAULT_SETTINGS, "timeout_s": 120.0, "model": "", SECRET_SETTING: ""}

# For each setting: a predicate of valid values, and those values in words.
NUMBER_RULES: dict[str, tuple[Callable[[float], bool], str]] = {
    "temperature": (lambda value: 0 <= value < math.inf, "a number of 0 (greedy decoding) or more"),
    "top_p": (lambda value: 0 < value <= 1, "a number in (0, 1]"),
    "top_k": (lambda value: 0 <= value <= CODEBOOK_SIZE and value % 1 == 0, f"an integer in [0, {CODEBOOK_SIZE}]"),
    "repetition_penalty": (lambda value: 0.1 <= value <= 10, "a number in [0.1, 10]"),
    "timeout_s": (lambda value: 0 < value <= MAX_TIMEOUT_S, f"a number in (0, {MAX_TIMEOUT_S}]"),
}
STRING_RULES: dict[str, tuple[Callable[[str], bool], str]] = {
    "speaker": (
        lambda value: value.isprintable() and len(value.encode()) <= MAX_SPEAKER_BYTES,
        f"one line of text of up to {MAX_SPEAKER_BYTES} bytes",
    ),
    "snac": (bool, "a directory or a hub id"),
    "base": (bool, "a directory or a hub id"),
    "model": (str.isprintable, "one line of text"),
    SECRET_SETTING: (lambda value: value.isascii() and value.isprintable(), "one line of ASCII text"),
}


def validate_orpheus_settings(settings: VoiceSettings) -> None:
    """Raise `InputError` for a missing or invalid setting. A hand-edited voices.toml can hold values of any type."""
    for name in DEFAULT_SETTINGS:
        if name not in settings:
            raise InputError(f"The setting {name} is missing. Its default is {DEFAULT_SETTINGS[name]}.")
    for name, value in settings.items():
        if name in NUMBER_RULES:
            is_valid_number, accepted_values = NUMBER_RULES[name]
            is_valid = isinstance(value, int | float) and is_valid_number(value)
        elif name in STRING_RULES:
            is_valid_string, accepted_values = STRING_RULES[name]
            is_valid = isinstance(value, str) and is_valid_string(value)
        else:
            continue
        if not is_valid:
            received_value = "" if name == SECRET_SETTING else f", got {value!r}"
            raise InputError(f"{name} must be {accepted_values}{received_value}.")


def get_sampling_parameters(settings: VoiceSettings) -> SamplingParameters:
    return SamplingParameters(
        temperature=float(settings["temperature"]),
        top_p=float(settings["top_p"]),
        repetition_penalty=float(settings["repetition_penalty"]),
        top_k=int(settings["top_k"]),
    )
