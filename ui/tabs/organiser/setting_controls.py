"""The controls of single study settings, which the New study form and the revision form share."""

from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import gradio as gr

from sikia.backends.errors import InputError
from sikia.listening.i18n import ALL_LOCALES, BUILTIN_LOCALES, resolve_string
from sikia.listening.studies.settings import RawSettings, StudySettings

TITLE_KEY = f"strings.{ALL_LOCALES}.title"
CROWD_KEYS = (
    "crowd.id_parameter",
    "crowd.completion_code",
    "crowd.redirect",
    "crowd.screened_out_code",
    "crowd.screened_out_redirect",
)
LOCALE_CHOICES = [(resolve_string(language, {}, "language_name"), language) for language in BUILTIN_LOCALES]

type SettingValues = dict[str, Any]
"""The values of controls, by their keys in `SETTING_CONTROLS`."""


@dataclass(frozen=True)
class SettingControl:
    label: str
    create_component: Callable[..., Any]
    info: str | None = None


def _define_textbox(placeholder: str = "") -> Callable[..., gr.Textbox]:
    return partial(gr.Textbox, "", placeholder=placeholder, max_lines=1)


def _define_count_field(placeholder: str) -> Callable[..., gr.Number]:
    return partial(gr.Number, None, placeholder=placeholder, precision=0)


# By dotted TOML key.
SETTING_CONTROLS = {
    "planned_listeners": SettingControl(
        "Planned listeners",
        _define_count_field("Sikia's proposal"),
        "Lets you watch the results and stop early. The Plan tab gives a number. The first rating freezes it.",
    ),
    "close_when_enough": SettingControl("Close by itself when there are enough listeners", gr.Checkbox),
    "most_listeners": SettingControl(
        "Most listeners",
        _define_count_field("No limit"),
        "Those who are turned away, excluded or inactive do not count.",
    ),
    "threshold": SettingControl(
        "Threshold of a yes/no question",
        partial(gr.Number, None, placeholder="None", step=0.05),
        "0.8 tests whether over 80% answer yes, as to “Native accent”. The first rating freezes it.",
    ),
    "trials": SettingControl("Trials per listener", _define_count_field("Automatic"), "By default, up to 40."),
    "practice": SettingControl(
        "Practice trials",
        _define_count_field("Automatic"),
        "They are not counted. By default 3, with 15 sentences or more.",
    ),
    TITLE_KEY: SettingControl(
        "Title", _define_textbox("Listening test"), "Listeners see it, and so does every visitor if you publish."
    ),
    "languages": SettingControl(
        "Languages of the listener's page", partial(gr.CheckboxGroup, LOCALE_CHOICES), "Leave empty to offer all."
    ),
    "public": SettingControl("List it in the Listen tab", gr.Checkbox),
    "crowd.id_parameter": SettingControl(
        "Worker id parameter", _define_textbox("Such as PROLIFIC_PID"), "If set, a link without an id is refused."
    ),
    "crowd.completion_code": SettingControl("Completion code", _define_textbox()),
    "crowd.redirect": SettingControl("Completion URL", _define_textbox("https://")),
    "crowd.screened_out_code": SettingControl("Screened-out code", _define_textbox()),
    "crowd.screened_out_redirect": SettingControl("Screened-out URL", _define_textbox("https://")),
}


def build_setting_controls(*keys: str) -> dict[str, Any]:
    """Create the control of each of `keys`, and return the components by key."""
    controls = {key: SETTING_CONTROLS[key] for key in keys}
    return {
        key: control.create_component(label=control.label, info=control.info, interactive=True)
        for key, control in controls.items()
    }


def normalise_setting_values(values: SettingValues) -> SettingValues:
    """Strip each text. Gradio gives None for a text box that the browser has not mounted."""
    return {
        key: (value or "").strip() if key == TITLE_KEY or key in CROWD_KEYS else value for key, value in values.items()
    }


def get_setting_value(settings: StudySettings, key: str) -> Any:
    """Return the value that the control of `key` shows for `settings`."""
    if key == TITLE_KEY:
        has_title = any("title" in strings for strings in settings.strings.values())
        return resolve_string(settings.languages[0], settings.strings, "title") if has_title else ""
    return reduce(lambda table, name: table[name], key.split("."), settings.model_dump())


def nest_setting_values(values: SettingValues) -> RawSettings:
    """Convert dotted keys to nested tables."""
    settings: RawSettings = {}
    for key, value in values.items():
        *table_names, name = key.split(".")
        reduce(lambda table, table_name: table.setdefault(table_name, {}), table_names, settings)[name] = value
    return settings


def merge_setting_tables(
    toml_settings: RawSettings, form_settings: RawSettings, toml_name: str, key_prefix: str = ""
) -> RawSettings:
    """Merge two tables recursively. Raise an `InputError` that names `toml_name` if they disagree on a value."""
    merged_settings = toml_settings | form_settings
    for key in toml_settings.keys() & form_settings.keys():
        toml_value, form_value = toml_settings[key], form_settings[key]
        if isinstance(toml_value, dict) and isinstance(form_value, dict):
            merged_settings[key] = merge_setting_tables(toml_value, form_value, toml_name, f"{key_prefix}{key}.")
        elif toml_value != form_value:
            raise InputError(
                f"{toml_name} has {key_prefix}{key} = {toml_value}, and the form has {form_value}. Change one."
            )
    return merged_settings


@contextmanager
def name_controls_in_error(values: Mapping[str, object]) -> Generator[None]:
    """Append to an `InputError` the labels of the controls in `values` whose keys it mentions."""
    try:
        yield
    except InputError as error:
        labels = [
            f"“{control.label}”"
            for key, control in SETTING_CONTROLS.items()
            if key in values and key.rpartition(".")[2] in str(error)
        ]
        if not labels:
            raise
        raise InputError(f"{error} See {' and '.join(labels)} in the form.") from None
