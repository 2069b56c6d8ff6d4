"""The Plan tab: power analysis, for a study's sample size or its minimum detectable difference."""

import json
from typing import Any

import gradio as gr
import pandas as pd

from sikia.listening.analysis.power_analysis import compute_detectable_difference, plan_sample_sizes
from sikia.listening.studies.scales import RatingScale
from sikia.ui.components.data_table import create_table, hide_table_on, show_table
from sikia.ui.components.events import RETRYABLE_EVENT, Update, show_errors_inline
from sikia.ui.components.html_panel import ResultPanel
from sikia.ui.components.page import AppPage
from sikia.ui.components.visibility import HIDDEN_CLASS, create_conditional_column, toggle_on_change
from sikia.ui.server.templating import render_macro
from sikia.ui.tabs.organiser.variance_source import (
    PILOT_SOURCES,
    YES_NO_TEST,
    build_variance_source_fields,
    load_variances,
)

SAMPLE_SIZE_QUESTION = "How many listeners do I need?"
DETECTABLE_DIFFERENCE_QUESTION = "What can I detect with those I have?"
PROTOCOL_CHOICES = [
    ("One clip rated, 1 to 5 (MOS)", "mos"),
    ("Two compared, -3 to 3 (CMOS)", "cmos"),
    ("The better of two (preference)", "preference"),
    ("Yes or no about one clip", YES_NO_TEST),
]
HEADERS_BY_COLUMN = {
    "sentences": "Sentences",
    "planned_listeners": "Planned",
    "expected_listeners": "Expected",
    "listeners": "Fixed",
    "trials": "Trials",
}
SAMPLE_SIZE_EXPLANATION = (
    "Any one row will do. Give the Planned number as your study's planned listeners; a dash means that those "
    "sentences are too few. If the difference is real, the study stops at about the Expected number. Fixed is the "
    "panel that you need if you never look before the end. Trials are per listener. Recruit more, to allow for "
    "drop-outs and screening."
)


def build_plan_tab(page: AppPage, tab: gr.Tab) -> None:
    question = gr.Radio(
        [SAMPLE_SIZE_QUESTION, DETECTABLE_DIFFERENCE_QUESTION],
        value=SAMPLE_SIZE_QUESTION,
        label="Question",
        container=False,
    )
    with create_conditional_column(question, SAMPLE_SIZE_QUESTION):
        difference = gr.Number(
            0.4,
            label="Smallest difference to detect",
            info="In points of the scale, or as a proportion: 60% against 40% is 0.2.",
            step=0.05,
        )
    with create_conditional_column(question, DETECTABLE_DIFFERENCE_QUESTION), gr.Row():
        listener_count = gr.Number(20, label="Listeners", precision=0)
        sentence_count = gr.Number(30, label="Sentences", precision=0)
    with gr.Row():
        protocol = gr.Dropdown(
            PROTOCOL_CHOICES, label="Test", info="A pilot or a file brings its own.", filterable=False, min_width=280
        )
        system_count = gr.Number(2, label="Systems", info="How many voices are compared.", precision=0)
    with gr.Column(elem_classes=[HIDDEN_CLASS]) as threshold_column:
        threshold = gr.Number(
            None,
            label="Threshold of a yes/no question",
            info="With 0.8, a difference of 0.1 is 90% yes against 80%. Leave empty to compare the systems.",
            placeholder="None",
            step=0.05,
        )
    with gr.Row():
        power_info = "The chance of finding a difference that is really there. 0.8 is usual."
        power = gr.Slider(0.5, 0.99, 0.8, step=0.01, label="Power", info=power_info)
        max_trial_count = gr.Number(
            None,
            label="Most trials per listener",
            info="A trial is one screen: a clip, or a pair. Leave empty for a default study's count.",
            placeholder="Automatic",
            precision=0,
        )
    source_fields = build_variance_source_fields(page, tab)
    plan_button = gr.Button("Plan", variant="primary")
    with gr.Column(elem_classes="result-group"):
        conclusion = ResultPanel()
        sample_size_table = create_table("Sample sizes")

    # Keyed by browser storage name, in the order of the parameters of `plan_study`.
    fields = {
        "asked": question,
        "difference": difference,
        "listeners": listener_count,
        "sentences": sentence_count,
        "test": protocol,
        "threshold": threshold,
        "systems": system_count,
        "power": power,
        "trials": max_trial_count,
    }
    page.state.persist_fields(**fields)

    has_threshold_js = f"values.some((value) => {json.dumps([YES_NO_TEST, *PILOT_SOURCES])}.includes(value))"
    toggle_on_change([protocol, source_fields[0]], threshold_column, has_threshold_js)
    hide_table_on([plan_button.click], sample_size_table)
    plan_button.click(
        page.bind(plan_study), [*fields.values(), *source_fields], [conclusion, sample_size_table], **RETRYABLE_EVENT
    )


@show_errors_inline
def plan_study(
    page: AppPage,
    question: str,
    difference: float | None,
    listener_count: int | None,
    sentence_count: int | None,
    protocol: str,
    threshold: float | None,
    system_count: int | None,
    power: float,
    max_trial_count: int | None,
    *source_values: Any,
) -> tuple[str, Update]:
    """Return the conclusion and the sample size table. An empty required number counts as 0, which is rejected."""
    variances, source_description = load_variances(page, protocol, threshold, *source_values)
    design = (system_count or 0, power, max_trial_count, variances)
    systems = "for 1 system" if system_count == 1 else f"among {system_count} systems"

    if question == DETECTABLE_DIFFERENCE_QUESTION:
        (row,) = compute_detectable_difference(listener_count or 0, sentence_count or 0, *design).itertuples()
        effect = _format_proportions(row.difference, variances.scale) or f"a difference of {row.difference:.2f}"
        conclusion = f"{row.listeners} listeners and {row.sentences} sentences can detect {effect}."
        explanation = (
            f"With {row.trials} trials each, a fixed panel finds that difference {systems} "
            f"{100 * row.power:.0f} times in 100, if ratings vary like {source_description}. "
            "It misses a smaller one more often."
        )
        return render_macro("render_finding", conclusion, explanation), gr.skip()

    sample_sizes = plan_sample_sizes(difference or 0, *design)
    effect = _format_proportions(difference or 0, variances.scale) or f"{difference:g}"
    conclusion = (
        f"To detect {effect} {systems} {100 * power:.0f} times in 100, if ratings vary like {source_description}:"
    )
    rows = [
        ["–" if pd.isna(count) else int(count) for count in row]
        for row in sample_sizes[list(HEADERS_BY_COLUMN)].itertuples(index=False)
    ]
    table = show_table(list(HEADERS_BY_COLUMN.values()), rows)
    return render_macro("render_finding", conclusion, SAMPLE_SIZE_EXPLANATION), table


def _format_proportions(difference: float, scale: RatingScale) -> str:
    """Describe `difference` in percent, or return "" if `scale` is in points."""
    if not scale.is_fraction:
        return ""
    if scale.threshold is not None:
        return f"{scale.threshold + difference:.0%} against a threshold of {scale.threshold:.0%}"
    if scale.is_paired:
        return f"a preference of {0.5 + difference / 2:.0%} against {0.5 - difference / 2:.0%}"
    return f"a difference of {100 * difference:.3g} percentage points"
