"""The schema of a study's settings, and the reader of settings files. `example.toml` documents each setting."""

import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from sikia.backends.config import DEFAULT_SEED
from sikia.backends.errors import InputError
from sikia.backends.tabular import read_text
from sikia.backends.text.types import LanguageCode
from sikia.listening.i18n import ALL_LOCALES, BUILTIN_LOCALES, FALLBACK_LOCALE, LocaleStrings, load_builtin_strings
from sikia.listening.stimuli.signal_generation import HEADPHONE_ROUND_COUNT
from sikia.listening.studies.protocols import PROTOCOLS, ListeningProtocol
from sikia.listening.studies.questions import (
    QUESTION_PRESETS,
    ListenerQuestion,
    SettingsModel,
    TrialQuestion,
    expand_listener_question,
    expand_trial_question,
)

EXAMPLE_SETTINGS_PATH = Path(__file__).with_name("example.toml")
MAX_PLANNED_LISTENER_COUNT = 2000
_OPTIONAL_URL_PATTERN = r"^(https?://\S+)?$"
# The keys whose values are file system paths.
PATH_SETTINGS = ("clips", "sentences", "recordings")

# Each listener question becomes a column of the exports, so its id must not collide with a built-in column.
RESERVED_COLUMNS = """name listener system utterance score question against text comment category scale_low scale_high
    excluded role position shown last_shown unplayable plays seconds answered_at external_id language quantity
    has_finished refusal excluded_for correct_burst chosen_burst is_retry group planned_listeners planned_ratings
    planned_threshold""".split()

# Settings as parsed from TOML, before `parse_study_settings` validates them.
RawSettings = dict[str, Any]


class ScreeningSettings(SettingsModel):
    """The `[screening]` table: thresholds beyond which a listener is excluded from the results."""

    max_failed_checks: int = Field(default=0, ge=0, alias="most_failed_checks")
    max_repeat_difference: float = Field(default=0.375, gt=0, le=1, alias="most_repeat_difference")
    """The mean absolute difference between repeated ratings, as a fraction of the scale's span."""
    min_headphone_answers: int = Field(default=5, ge=0, le=HEADPHONE_ROUND_COUNT, alias="fewest_headphone_answers")


class CrowdSettings(SettingsModel):
    """The `[crowd]` table: integration with a crowdsourcing platform such as Prolific."""

    id_parameter: str = Field(default="", pattern=r"^[\w-]{0,40}$")
    """The name of the URL query parameter that holds the worker id."""
    completion_code: str = ""
    redirect: str = Field(default="", pattern=_OPTIONAL_URL_PATTERN)
    screened_out_code: str = ""
    """Replaces `completion_code` for a rejected listener."""
    screened_out_redirect: str = Field(default="", pattern=_OPTIONAL_URL_PATTERN)

    @model_validator(mode="after")
    def _validate_distinct_outcomes(self) -> Self:
        """Reject a screen-out code or redirect that the platform would treat as a completed test."""
        if self.screened_out_code and self.screened_out_code == self.completion_code:
            raise ValueError(f"screened_out_code must differ from completion_code, got {self.completion_code!r} twice")
        if self.screened_out_redirect and self.screened_out_redirect == self.redirect and not self.completion_code:
            raise ValueError(f"screened_out_redirect must differ from redirect, got {self.redirect!r} twice")
        return self


class StudySettings(SettingsModel):
    """A study's validated settings. Construct with `parse_study_settings`."""

    # Protocol and stimuli
    test: str = "mos"
    clips: Path | None = None
    sentences: Path | None = None
    voices: list[str] = Field(default_factory=list)
    recordings: Path | None = None
    lang: LanguageCode | None = None
    sample_rate: Literal["highest", "lowest"] = "highest"
    seed: int = Field(default=DEFAULT_SEED, ge=0)

    # Questions
    questions: list[TrialQuestion] = Field(min_length=1, max_length=8)
    show_text: bool = False
    comments: bool = True
    max_plays: int | None = Field(default=None, ge=1, alias="most_plays")

    # Trials per listener
    trials: int | None = Field(default=None, ge=1, le=1000)
    repeat_sentences: bool = False
    practice: int | None = Field(default=None, ge=0, le=10)
    practice_systems: list[str] = Field(default_factory=list)
    attention_checks: int = Field(default=0, ge=0, le=20)
    repeats: int = Field(default=0, ge=0, le=20)

    # Analysis
    planned_listeners: int | None = Field(default=None, ge=0, le=MAX_PLANNED_LISTENER_COUNT)
    """The plan of the sequential analysis. 0 selects the fixed-sample analysis.

    Creating a study replaces None with a proposal, so None remains only in studies of formats 0001 and 0002.
    """
    threshold: float | None = Field(default=None, gt=0, lt=1)
    """The proportion of yes answers that each system is tested against, in a yes/no question."""
    close_when_enough: bool = False

    # The listener's page, and eligibility
    languages: list[str] = Field(default=list(BUILTIN_LOCALES), min_length=1)
    strings: dict[str, LocaleStrings] = Field(default_factory=dict)
    about: list[Literal["first_language", "dialect", "headphones", "noise"]] = Field(default_factory=list)
    listener_questions: list[ListenerQuestion] = Field(default_factory=list, max_length=20)
    max_listeners: int | None = Field(default=None, ge=1, alias="most_listeners")
    volume_step: bool = False
    headphone_check: bool = False
    public: bool = False
    screening: ScreeningSettings = ScreeningSettings()
    crowd: CrowdSettings = CrowdSettings()

    @property
    def protocol(self) -> ListeningProtocol:
        return PROTOCOLS[self.test]

    @property
    def shows_text(self) -> bool:
        """Whether trials display their sentence, because of either `show_text` or the protocol."""
        return self.show_text or self.protocol.shows_text

    @property
    def listener_columns(self) -> list[str]:
        """The ids of all questionnaire items, which are also column names in exports."""
        return [*self.about, *(question.id for question in self.listener_questions)]

    @property
    def headphone_question(self) -> TrialQuestion:
        """The question of each round of the headphone check."""
        return TrialQuestion.model_validate(expand_trial_question("hidden_tone", self.languages, self.strings))

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, raw_settings: RawSettings) -> RawSettings:
        """Fill in the defaults that depend on other settings, and expand each question to every language."""
        test = str(raw_settings.get("test", "mos")).lower()
        if test not in PROTOCOLS:
            raise ValueError(f"test must be one of {', '.join(PROTOCOLS)}, got {test!r}")
        overrides = _parse_string_overrides(raw_settings.get("strings", {}))
        languages = _resolve_languages(raw_settings.get("languages"), overrides)

        questions = raw_settings.get("questions", [PROTOCOLS[test].default_question])
        if not isinstance(questions, list):
            questions = [questions]
        listener_questions = raw_settings.get("listener_questions", [])
        if isinstance(listener_questions, list):
            listener_questions = [expand_listener_question(question, languages) for question in listener_questions]
        return raw_settings | {
            "test": test,
            "languages": languages,
            "questions": [expand_trial_question(question, languages, overrides) for question in questions],
            "listener_questions": listener_questions,
        }

    @field_validator("questions")
    @classmethod
    def _validate_unique_question_ids(cls, questions: list[TrialQuestion]) -> list[TrialQuestion]:
        if duplicate_ids := _find_duplicates([question.id for question in questions]):
            raise ValueError(f"question ids must be unique, got {duplicate_ids[0]!r} more than once")
        return questions

    @model_validator(mode="after")
    def _validate_against_protocol(self) -> Self:
        protocol = self.protocol
        preset = QUESTION_PRESETS[protocol.default_question]
        for question in self.questions:
            has_preset_symmetric_scale = question.min_score == -question.max_score == preset.min_score
            if question.form != preset.form or (protocol.is_paired and not has_preset_symmetric_scale):
                raise ValueError(
                    f"the question {question.id} does not fit test = {self.test!r}; base it on the preset "
                    f"{protocol.default_question}"
                )
            if protocol.required_label_count not in (None, question.label_count):
                raise ValueError(
                    f"test = {self.test!r} requires {protocol.required_label_count} labels, got "
                    f"{question.label_count} in the question {question.id}"
                )
        if not protocol.allows_checks and (self.attention_checks or self.repeats or self.repeat_sentences):
            raise ValueError(f"test = {self.test!r} does not support attention_checks, repeats or repeat_sentences")
        if not protocol.allows_multiple_questions and len(self.questions) > 1:
            raise ValueError(f"test = {self.test!r} requires exactly one question, got {len(self.questions)}")
        if not protocol.allows_show_text and self.show_text:
            raise ValueError(f"test = {self.test!r} does not support show_text")
        return self

    @model_validator(mode="after")
    def _validate_analysis(self) -> Self:
        if self.planned_listeners == 1:
            raise ValueError("planned_listeners must be at least 2, or 0 for a fixed-sample analysis, got 1")
        if self.close_when_enough and self.planned_listeners == 0:
            raise ValueError("close_when_enough requires a sequential analysis, got planned_listeners = 0")
        scales = [scale for question in self.questions for scale in self.protocol.build_scales(question)]
        if self.threshold is not None and not any(scale.is_yes_no for scale in scales):
            raise ValueError(f"threshold requires a yes/no question, such as the preset accent, got {self.threshold:g}")
        return self

    @model_validator(mode="after")
    def _validate_listener_columns(self) -> Self:
        if duplicate_ids := _find_duplicates([*self.listener_columns, *RESERVED_COLUMNS]):
            raise ValueError(
                f"the listener question id {duplicate_ids[0]!r} is already used by another question or an export column"
            )
        return self


def _find_duplicates(values: list[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count > 1]


def _parse_string_overrides(overrides: Any) -> dict[str, LocaleStrings]:
    """Validate the `strings` setting: each key must exist in the English locale, with a value of the same type."""
    if not isinstance(overrides, dict) or not all(isinstance(table, dict) for table in overrides.values()):
        raise ValueError("strings must have one table per language, such as [strings.en]")
    english_strings = load_builtin_strings(FALLBACK_LOCALE)
    for language, table in overrides.items():
        for key, value in table.items():
            if type(value) is not type(english_strings.get(key)):
                raise ValueError(f"strings.{language}.{key} is not a locale key, or its value has the wrong type")
    return overrides


def _resolve_languages(raw_languages: Any, overrides: Mapping[str, LocaleStrings]) -> list[str]:
    """Return the `languages` setting as a list. The default is every built-in locale and every overridden language."""
    if not raw_languages:
        return [*BUILTIN_LOCALES, *sorted(set(overrides) - {ALL_LOCALES, *BUILTIN_LOCALES})]
    languages: list[str] = [raw_languages] if isinstance(raw_languages, str) else raw_languages
    if not isinstance(languages, list) or not all(isinstance(language, str) for language in languages):
        raise ValueError(f"languages must be a list of language codes, got {raw_languages!r}")
    for language in languages:
        if language not in BUILTIN_LOCALES and language not in overrides:
            raise ValueError(
                f"the language {language!r} has no strings; the built-in languages are {', '.join(BUILTIN_LOCALES)}"
            )
    return languages


def parse_study_settings(raw_settings: Mapping[str, object]) -> StudySettings:
    """Validate `raw_settings` and fill in the defaults. Raise one `InputError` that lists every invalid key."""
    try:
        return StudySettings.model_validate(raw_settings)
    except ValidationError as error:
        messages = []
        for detail in error.errors():
            key = ".".join(map(str, detail["loc"]))
            is_unknown_key = detail["type"] == "extra_forbidden"
            message = "no such setting" if is_unknown_key else detail["msg"].removeprefix("Value error, ")
            messages.append(f"{key}: {message}" if key else message)
        raise InputError(f"Invalid study settings: {'; '.join(messages)}.") from None


def parse_toml(text: str, source_name: str) -> RawSettings:
    """Parse TOML `text`. `source_name` identifies it in the `InputError` for invalid syntax."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source_name} is not valid TOML: {error}.") from None


def read_settings_file(path: Path) -> RawSettings:
    """Read a TOML settings file. Resolve its paths against its directory, and merge `language_files` into `strings`."""
    raw_settings = parse_toml(read_text(path), path.name)
    for key in raw_settings.keys() & PATH_SETTINGS:
        raw_settings[key] = path.parent / str(raw_settings[key])
    filenames = raw_settings.pop("language_files", [])
    for filename in filenames if isinstance(filenames, list) else [filenames]:
        locale_path = path.parent / str(filename)
        language = locale_path.stem
        overrides = raw_settings.setdefault("strings", {})
        overrides[language] = parse_toml(read_text(locale_path), locale_path.name) | overrides.get(language, {})
    return raw_settings
