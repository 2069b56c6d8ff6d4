"""The translations of the Pronounce tab."""

import re
import tomllib
from importlib.resources import files

import pytest

from sikia.backends.pronunciation.endpointing import RECORDING_ERROR_MESSAGES
from sikia.ui.examples import TEACHER_LIST_NAME, WORD_LISTS

pytestmark = pytest.mark.parametrize("language_code", ["fr", "si", "sw"])


def load_locale(language_code):
    return tomllib.loads((files("sikia.ui") / "locales" / f"{language_code}.toml").read_text(encoding="utf-8"))


def find_placeholders(message):
    return set(re.findall(r"\{\w+\}", message))


def test_locale_has_all_required_keys_and_no_unused_key(language_code):
    required_keys = {*load_locale("en"), *RECORDING_ERROR_MESSAGES, TEACHER_LIST_NAME}
    assert required_keys <= load_locale(language_code).keys() <= required_keys | WORD_LISTS.keys()


def test_locale_has_same_placeholders_as_english(language_code):
    locale = load_locale(language_code)
    for key, english_message in load_locale("en").items():
        assert find_placeholders(locale[key]) == find_placeholders(english_message), key
