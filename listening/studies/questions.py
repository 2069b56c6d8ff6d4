"""Questions about stimuli and about the listener: presets, expansion of shorthand, and validation of responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sikia.backends.errors import InputError
from sikia.listening.i18n import LocaleStrings, resolve_strings

QUESTION_ID_PATTERN = r"^[A-Za-z][\w-]{0,39}$"
MIN_LABEL_COUNT = 2
MAX_LABEL_COUNT = 9
MAX_SLIDER_SCORE = 100
MAX_TRANSCRIPT_CHARACTERS = 2000
# Shown to listeners.
INVALID_RESPONSE_MESSAGE = "An answer is missing or is not on the scale."

ResponseForm = Literal["scale", "sliders", "text", "words"]
# A score for "scale", a score per stimulus for "sliders", a transcript for "text", and word indices for "words".
ResponseValue = int | str | list[int]


@dataclass(frozen=True)
class QuestionPreset:
    """A built-in question. Its text and labels are in the locale files, under the keys `NAME` and `NAME_labels`."""

    form: ResponseForm = "scale"
    min_score: int = 1
    title: str = ""
    """The label under which the organiser selects the preset."""


MOS_PRESETS = {
    "naturalness": QuestionPreset(title="Naturalness"),
    "pronunciation": QuestionPreset(title="Pronunciation"),
    "rhythm": QuestionPreset(title="Rhythm and melody"),
    "code_switching": QuestionPreset(title="Switching between languages"),
    "effort": QuestionPreset(title="Effort to understand"),
    "accent": QuestionPreset(min_score=0, title="Native accent"),
}
QUESTION_PRESETS = MOS_PRESETS | {
    "similarity": QuestionPreset(),
    "preference": QuestionPreset(min_score=-1),
    "comparison": QuestionPreset(min_score=-3),
    "quality": QuestionPreset("sliders", min_score=0),
    "transcript": QuestionPreset("text", min_score=0),
    "closeness": QuestionPreset(min_score=-1),
    "identity": QuestionPreset(),
    "overall": QuestionPreset("sliders", min_score=0),
    "wrong_words": QuestionPreset("words", min_score=0),
    "hidden_tone": QuestionPreset(),
}


class SettingsModel(BaseModel):
    """Base class of the tables of a settings file. A field's alias is its key in TOML and in `studies.settings`."""

    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True)


class TrialQuestion(SettingsModel):
    """A question about a trial's stimuli. The study stores its text, so that a later release cannot change it."""

    id: str = Field(pattern=QUESTION_ID_PATTERN)
    form: ResponseForm = "scale"
    text: dict[str, str]
    """By language code."""
    labels: dict[str, list[str]]
    """By language code, in ascending order of score."""
    min_score: int = Field(default=1, alias="lowest")

    @model_validator(mode="after")
    def _validate_label_counts(self) -> Self:
        if self.form not in ("scale", "sliders"):
            return self
        label_counts = {len(labels) for labels in self.labels.values()}
        if len(label_counts) != 1 or not MIN_LABEL_COUNT <= min(label_counts) <= MAX_LABEL_COUNT:
            raise ValueError(
                f"{self.id} must have {MIN_LABEL_COUNT} to {MAX_LABEL_COUNT} labels, the same number in every "
                f"language, got {sorted(label_counts)}"
            )
        return self

    @property
    def label_count(self) -> int:
        return len(next(iter(self.labels.values())))

    @property
    def max_score(self) -> int:
        return MAX_SLIDER_SCORE if self.form == "sliders" else self.min_score + self.label_count - 1

    @property
    def title(self) -> str:
        """The text that reports show: English if available, otherwise the first language."""
        return self.text.get("en") or next(iter(self.text.values()))

    def parse_score(self, response: ResponseValue | None) -> int:
        """Return `response` if it is an integer on this question's scale, and raise `InputError` otherwise."""
        if isinstance(response, int) and self.min_score <= response <= self.max_score:
            return response
        raise InputError(INVALID_RESPONSE_MESSAGE)

    def parse_slider_scores(self, response: ResponseValue | None, slider_count: int) -> list[int]:
        """Return `response` if it is a list of `slider_count` valid scores, and raise `InputError` otherwise."""
        if isinstance(response, list) and len(response) == slider_count:
            return [self.parse_score(score) for score in response]
        raise InputError(INVALID_RESPONSE_MESSAGE)


def parse_word_indices(response: ResponseValue | None, word_count: int) -> list[int]:
    """Return the sorted, distinct indices in `response`. Raise `InputError` unless all are in [0, `word_count`)."""
    if isinstance(response, list) and all(0 <= index < word_count for index in response):
        return sorted(set(response))
    raise InputError(INVALID_RESPONSE_MESSAGE)


def parse_transcript(response: ResponseValue | None) -> str:
    """Return `response` if it is a string of at most `MAX_TRANSCRIPT_CHARACTERS`, and raise `InputError` otherwise."""
    if isinstance(response, str) and len(response) <= MAX_TRANSCRIPT_CHARACTERS:
        return response
    raise InputError(INVALID_RESPONSE_MESSAGE)


class ListenerQuestion(SettingsModel):
    """A required multiple-choice question about the listener, which is answered before the test starts."""

    id: str = Field(pattern=QUESTION_ID_PATTERN)
    text: dict[str, str]
    """By language code."""
    choices: dict[str, list[str]]
    """By language code."""
    accept: list[str] = []
    """The `choice_names` that make a listener eligible. If empty, every choice does."""

    @property
    def choice_names(self) -> list[str]:
        """The choices as they are stored and reported: English if available, otherwise the first language."""
        return self.choices.get("en") or next(iter(self.choices.values()))

    @model_validator(mode="after")
    def _validate_choices(self) -> Self:
        choice_counts = {len(choices) for choices in self.choices.values()}
        if len(choice_counts) != 1 or len(set(self.choice_names) - {""}) < max(2, len(self.choice_names)):
            raise ValueError(
                f"{self.id} must have two or more distinct, non-empty choices, the same number in every language"
            )
        if unknown_choices := [choice for choice in self.accept if choice not in self.choice_names]:
            raise ValueError(
                f"{self.id} accepts {unknown_choices[0]!r}, which is not one of {', '.join(self.choice_names)}"
            )
        return self


def expand_listener_question(raw_question: object, languages: Sequence[str]) -> object:
    """Expand `text` and `choices` to a value per language. Invalid input is left for `ListenerQuestion` to reject."""
    if not isinstance(raw_question, dict):
        return raw_question
    no_defaults = dict.fromkeys(languages)
    return raw_question | {
        key: _expand_translations(raw_question[key], no_defaults) for key in ("text", "choices") if key in raw_question
    }


def expand_trial_question(
    raw_question: object, languages: Sequence[str], overrides: Mapping[str, LocaleStrings]
) -> object:
    """Expand a question's shorthand to all the keys of a `TrialQuestion`, with text and labels for each language.

    Args:
        raw_question: A preset's name, or a table whose `text` and `labels` are given once or per language. Any other
            value is returned unchanged, for `TrialQuestion` to reject.
        languages: The language codes of the listener's page.
        overrides: The study's `strings` setting, which may replace a preset's text and labels.

    Raises:
        ValueError: The question is not a preset, and lacks `text` or `labels`.
    """
    question = {"id": raw_question} if isinstance(raw_question, str) else raw_question
    if not isinstance(question, dict):
        return question
    question_id = str(question.get("id"))
    if question_id not in QUESTION_PRESETS and not ("text" in question and "labels" in question):
        raise ValueError(f"{question_id} is not a preset ({', '.join(MOS_PRESETS)}), so it needs `text` and `labels`")
    strings = {language: resolve_strings(language, overrides) for language in languages}
    preset_text = {language: strings[language].get(question_id, "") for language in languages}
    preset_labels = {language: strings[language].get(f"{question_id}_labels", []) for language in languages}
    text = _expand_translations(question.get("text"), preset_text)
    labels = _expand_translations(question.get("labels"), preset_labels)

    preset = QUESTION_PRESETS.get(question_id)
    if not preset:
        is_binary = all(isinstance(translation, list) and len(translation) == 2 for translation in labels.values())
        preset = QuestionPreset(min_score=0 if is_binary else 1)
    return {"form": preset.form, "lowest": preset.min_score, **question, "text": text, "labels": labels}


def _expand_translations(value: object, defaults: Mapping[str, object]) -> Mapping[str, object]:
    """Return a value for each language of `defaults`, given the user's single `value` or table by language.

    A language that the user's table lacks gets the table's first entry, because the preset's translation would ask a
    different question.
    """
    if value is None or value == {}:
        return defaults
    if not isinstance(value, dict):
        return dict.fromkeys(defaults, value)
    shared_languages = value.keys() & defaults.keys()
    if shared_languages and all(value[language] == defaults[language] for language in shared_languages):
        return defaults  # `value` is a stored copy of the preset, so added languages get the preset's translations.
    first_translation = next(iter(value.values()))
    return {language: value.get(language, first_translation) for language in defaults}
