import re

import pytest

from sikia.backends.errors import InputError
from sikia.listening.i18n import BUILTIN_LOCALES, load_builtin_strings, resolve_string
from sikia.listening.participation.study_info import get_study_info
from sikia.listening.studies.creation import create_study
from sikia.listening.studies.settings import (
    EXAMPLE_SETTINGS_PATH,
    CrowdSettings,
    ScreeningSettings,
    StudySettings,
    parse_study_settings,
    read_settings_file,
)
from tests.helpers.factories import get_link_code, join_new_listener, write_clips

THREE_LABEL_QUESTION = {"id": "which", "text": "Which?", "labels": ["A", "B", "Neither"]}


def test_example_settings_show_defaults():
    assert parse_study_settings(read_settings_file(EXAMPLE_SETTINGS_PATH)) == parse_study_settings({})


@pytest.mark.parametrize("model", [StudySettings, ScreeningSettings, CrowdSettings])
def test_example_settings_mention_every_key(model):
    example = EXAMPLE_SETTINGS_PATH.read_text(encoding="utf-8")
    keys = [field.alias or name for name, field in model.model_fields.items()]
    assert [key for key in keys if key not in example] == []


@pytest.mark.parametrize(
    ("raw_settings", "message"),
    [
        ({"trails": 3}, "trails: no such setting"),
        ({"max_plays": 3}, "max_plays: no such setting"),
        ({"most_plays": 0}, "most_plays: Input should be greater"),
        ({"test": "abc"}, "test must be one of mos, .* got 'abc'"),
        ({"languages": 5}, "languages must be a list"),
        ({"languages": ["ta"]}, "'ta' has no strings"),
        ({"questions": ["warmth"]}, "not a preset"),
        ({"questions": ["effort", "effort"]}, "'effort' more than once"),
        ({"strings": {"en": {"titel": "x"}}}, "titel"),
        ({"crowd": {"redirect": "javascript:x"}}, "redirect"),
        ({"crowd": {"screened_out_redirect": "javascript:x"}}, "screened_out_redirect"),
        ({"crowd": {"completion_code": "C1", "screened_out_code": "C1"}}, "must differ from completion_code"),
        ({"crowd": {"redirect": "https://x.test", "screened_out_redirect": "https://x.test"}}, "must differ"),
        ({"listener_questions": [{"id": "score", "text": "?", "choices": ["a", "b"]}]}, "'score' is already used"),
    ],
)
def test_parse_study_settings_names_invalid_key(raw_settings, message):
    with pytest.raises(InputError, match=message):
        parse_study_settings(raw_settings)


@pytest.mark.parametrize(
    ("raw_settings", "message"),
    [
        ({"test": "cmos", "questions": ["naturalness"]}, "does not fit"),
        ({"test": "abx", "questions": [THREE_LABEL_QUESTION]}, "requires 2 labels, got 3"),
        ({"test": "abx", "questions": ["identity", "accent"]}, "exactly one question, got 2"),
        ({"test": "transcription", "show_text": True}, "does not support show_text"),
        ({"test": "mushra", "repeats": 1}, "does not support attention_checks, repeats"),
    ],
)
def test_parse_study_settings_enforces_protocol_constraints(raw_settings, message):
    with pytest.raises(InputError, match=message):
        parse_study_settings(raw_settings)


def test_settings_file_adds_language_and_custom_question(config, database, tmp_path):
    write_clips(tmp_path / "clips")
    (tmp_path / "ta.toml").write_text('language_name = "தமிழ்"\nnext = "அடுத்து"', encoding="utf-8")
    (tmp_path / "study.toml").write_text(
        'clips = "clips"\nlanguage_files = ["ta.toml"]\n'
        '[[questions]]\nid = "warm"\ntext = "Warm?"\nlabels = ["Cold", "Mild", "Warm"]'
    )
    study = create_study(config, database, "pilot", parse_study_settings(read_settings_file(tmp_path / "study.toml")))
    code = get_link_code(database, study)
    study_info = get_study_info(database, code, ["de", "ta"])
    assert (study_info.strings["next"], study_info.strings["play"]) == ("அடுத்து", "Play")
    assert study_info.questions["warm"].labels == ["Cold", "Mild", "Warm"]
    assert len(join_new_listener(database, code).trials) == 4


def test_added_language_without_endonym_is_listed_by_file_name(tmp_path):
    (tmp_path / "zulu.toml").write_text('next = "Okulandelayo"')
    (tmp_path / "study.toml").write_text('language_files = "zulu.toml"')
    settings = parse_study_settings(read_settings_file(tmp_path / "study.toml"))
    names = [resolve_string(language, settings.strings, "language_name") for language in ("en", "zulu")]
    assert names == ["English", "zulu"]


def summarise_locale(language):
    """Return each key's label count, or its sorted placeholders."""
    return {
        key: len(value) if isinstance(value, list) else sorted(re.findall(r"{\w+}", value))
        for key, value in load_builtin_strings(language).items()
    }


@pytest.mark.parametrize("language", [language for language in BUILTIN_LOCALES if language != "en"])
def test_locale_has_same_keys_and_placeholders_as_english(language):
    assert summarise_locale(language) == summarise_locale("en")
