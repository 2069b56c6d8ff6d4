"""The part of the Plan tab that selects the variance components: published values, or a pilot's."""

from typing import Any

import gradio as gr

from sikia.backends.errors import InputError, SikiaError
from sikia.listening.analysis.ratings import Ratings
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.analysis.variance_components import (
    VarianceComponents,
    estimate_pilot_variances,
    get_typical_variances,
)
from sikia.listening.studies.management import list_studies
from sikia.ui.components.events import RETRYABLE_EVENT, Update, show_errors_inline
from sikia.ui.components.html_panel import HtmlPanel
from sikia.ui.components.inputs import DynamicDropdown, DynamicRadio
from sikia.ui.components.page import AppPage
from sikia.ui.components.visibility import HIDDEN_CLASS, create_conditional_column, update_visibility
from sikia.ui.tabs.organiser.ratings_file import RATINGS_FILE_FIELD_NAMES, RatingsFile, build_ratings_file_fields

YES_NO_TEST = "yes-no"
PILOT_STUDY_SOURCE = "study"
PILOT_FILE_SOURCE = "file"
RESULTS_FILE_SOURCE = "results"
PILOT_SOURCES = (PILOT_STUDY_SOURCE, PILOT_FILE_SOURCE, RESULTS_FILE_SOURCE)
VARIANCE_SOURCE_CHOICES = [
    ("As in three public tests, on average", "average"),
    ("As in the Voice Conversion Challenge 2020", "vcc2020"),
    ("As in the Voice Conversion Challenge 2018", "vcc2018"),
    ("As in the CrowdMOS study", "crowdmos"),
    ("As in one of my studies", PILOT_STUDY_SOURCE),
    ("As in a file of ratings", PILOT_FILE_SOURCE),
    ("As in the Results tab's file and columns", RESULTS_FILE_SOURCE),
]
PILOT_QUESTION_LABEL = "The pilot's question to plan for"


def build_variance_source_fields(page: AppPage, tab: gr.Tab) -> list[Any]:
    """Build the fields, and return them in the order of the parameters of `load_variances` from `source` on."""
    source = gr.Dropdown(
        VARIANCE_SOURCE_CHOICES,
        label="How much ratings vary",
        info="The more they do, the more listeners it takes. Your own pilot is the best guide.",
        filterable=False,
    )
    with create_conditional_column(source, PILOT_STUDY_SOURCE):
        pilot_study = DynamicDropdown(label="Pilot study", filterable=False)
    with create_conditional_column(source, PILOT_FILE_SOURCE):
        pilot_file = build_ratings_file_fields(
            page, "A pilot's ratings: CSV, TSV or xlsx", "The pilot's columns and scale, if they are not recognised"
        )
    with gr.Column(elem_classes=[HIDDEN_CLASS]) as question_column:
        pilot_question = DynamicRadio([], label=PILOT_QUESTION_LABEL, interactive=True)
    error_panel = HtmlPanel()
    page.state.persist_fields(variance_source=source, pilot_study=pilot_study, pilot_question=pilot_question)

    results_file_fields = [page.state.get_field("results", name) for name in RATINGS_FILE_FIELD_NAMES]
    fields = [source, pilot_question, pilot_study, *pilot_file.components, *results_file_fields]
    tab.select(page.bind(list_pilot_studies), None, [error_panel, pilot_study], **RETRYABLE_EVENT)
    # `change` would also send a request for each field while the page loads.
    input_changes = [field.input for field in (source, pilot_study, *pilot_file.format_fields)]
    gr.on(
        [tab.select, pilot_file.upload.upload, pilot_file.upload.clear, *input_changes],
        page.bind(list_pilot_questions),
        fields,
        [error_panel, pilot_question, question_column],
        **RETRYABLE_EVENT,
    )
    return fields


@show_errors_inline
def list_pilot_studies(page: AppPage) -> tuple[Update, Update]:
    return gr.skip(), gr.update(choices=[study.name for study in list_studies(page.context.database)])


@show_errors_inline
def list_pilot_questions(
    page: AppPage, source: str, question_id: str | None, *pilot_values: Any
) -> tuple[str, Update, Update]:
    """Offer the pilot's questions if it has several, without selecting one."""
    try:
        scales = _load_pilot(page, source, *pilot_values)[0].scales if source in PILOT_SOURCES else []
    except SikiaError:
        scales = []  # The form may be incomplete. `load_variances` reports the error.
    choices = [(scale.title, scale.id) for scale in scales] if len(scales) > 1 else []
    question_update = gr.update(choices=choices)
    if question_id and question_id not in [scale.id for scale in scales]:
        question_update |= gr.update(value=None)
    return "", question_update, update_visibility(bool(choices))


def load_variances(
    page: AppPage, protocol: str, threshold: float | None, source: str, question_id: str | None, *pilot_values: Any
) -> tuple[VarianceComponents, str]:
    """Return the variance components of `source`, and a phrase that describes their origin."""
    if source not in PILOT_SOURCES:
        # The threshold's field is hidden for the other tests.
        threshold = threshold if protocol == YES_NO_TEST else None
        return get_typical_variances(source, protocol, threshold), "those of public tests"

    pilot, description = _load_pilot(page, source, *pilot_values)
    scale = pilot.scales[0]
    if len(pilot.scales) > 1:
        scales_by_id = {scale.id: scale for scale in pilot.scales}
        if question_id not in scales_by_id:
            raise InputError(f"This pilot has {len(scales_by_id)} questions. Choose one in “{PILOT_QUESTION_LABEL}”.")
        scale = scales_by_id[question_id]
        description += f" for “{scale.title}”"
    if threshold is not None and not scale.is_yes_no:
        raise InputError(f"A threshold requires a yes/no question, got “{scale.title}”. Leave the threshold empty.")
    return estimate_pilot_variances(pilot.apply_plan(None, threshold), scale.id), description


def _load_pilot(page: AppPage, source: str, study_name: str | None, *file_values: Any) -> tuple[Ratings, str]:
    """Return the pilot's ratings and description. `file_values` are of this tab's file, then of the Results tab's."""
    if source == PILOT_STUDY_SOURCE:
        if not study_name:
            raise InputError("Choose a pilot study first.")
        return load_study_responses(page.context.database, study_name).get_ratings(), f"those of {study_name}"
    field_count = len(RATINGS_FILE_FIELD_NAMES)
    field_values = file_values[:field_count] if source == PILOT_FILE_SOURCE else file_values[field_count:]
    if source == RESULTS_FILE_SOURCE and not field_values[0]:
        raise InputError("Choose a file in the Results tab first, under “Ratings collected elsewhere”.")
    ratings_file = RatingsFile.from_fields(*field_values)
    return ratings_file.load_ratings(), f"those in {ratings_file.path.name}"
