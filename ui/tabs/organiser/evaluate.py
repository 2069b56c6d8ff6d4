"""The Evaluate tab: objective metrics for voices or clips, and a listening study of the same clips."""

import re
from pathlib import Path
from urllib.parse import quote

import gradio as gr
from pydantic import BaseModel

from sikia.backends.asr.loader import DEFAULT_RECOGNISER
from sikia.backends.config import DEFAULT_SEED
from sikia.backends.errors import InputError, NotFoundError
from sikia.backends.evaluation.pipeline import EVALUATIONS_DIRECTORY_NAME, Evaluation, run_evaluation
from sikia.backends.evaluation.report import render_evaluation_html
from sikia.backends.evaluation.result_cache import CACHE_DIRECTORY_NAME
from sikia.backends.evaluation.storage import EVALUATION_FILE_TITLES, list_evaluations, load_evaluation, save_evaluation
from sikia.backends.evaluation.types import EvaluationOptions
from sikia.backends.filesystem import hash_repr, write_atomically
from sikia.backends.progress import ProgressTracker
from sikia.backends.tts.kokoro.engine import BUILT_IN_VOICES
from sikia.db.records import StudyState
from sikia.listening.studies.creation import create_study_from_evaluation
from sikia.listening.studies.model import Study
from sikia.ui.components.events import RETRYABLE_EVENT, clear_outputs, parse_event, show_errors_inline
from sikia.ui.components.html_panel import HtmlPanel, ResultPanel
from sikia.ui.components.inputs import DynamicCheckboxGroup, get_uploaded_path, parse_server_path
from sikia.ui.components.job_progress import JobProgress, JobSuccessData
from sikia.ui.components.page import AppPage
from sikia.ui.components.visibility import create_dependent_column
from sikia.ui.components.voice_choices import LANGUAGE_CHOICES, update_voice_checkboxes
from sikia.ui.server.jobs import JobHandle
from sikia.ui.server.paths import ORGANISER_PATH
from sikia.ui.server.templating import render_macro
from sikia.ui.tabs.organiser.study_form import PROTOCOL_CHOICES

MAX_LISTED_EVALUATION_COUNT = 100


class EvaluationReference(BaseModel, frozen=True):
    name: str
    """The name of the evaluation's directory."""


def build_evaluate_tab(page: AppPage, tab: gr.Tab) -> None:
    language = gr.Radio(LANGUAGE_CHOICES, value="sw", label="Language")
    default_voice_names = [BUILT_IN_VOICES[0].name]
    voices = DynamicCheckboxGroup(default_voice_names, value=default_voice_names, label="Voices")
    sentences_text = gr.Textbox(
        label="Sentences", info="One on each line. With none, the stress test is used.", lines=3, max_lines=8
    )
    sentences_file = gr.File(label="Or a file of sentences", height=150)
    with page.state.create_accordion("Clips, recordings and settings"):
        checkpoint_directory = gr.Textbox(
            label="A training folder on the server", info="Each of its checkpoints is measured."
        )
        clip_directories = gr.Textbox(
            label="Folders of clips on the server, named by id", info="One folder per line.", lines=2
        )
        reference_directory = gr.Textbox(label="A folder of real recordings on the server, named by id")
        seeds = gr.Dropdown(
            [DEFAULT_SEED, 1, 2, 3],
            value=[DEFAULT_SEED],
            multiselect=True,
            label="Seeds",
            info="A voice's seeds are pooled.",
        )
        sweep = gr.Textbox(label="Settings to compare", placeholder="noise=0.3,0.667,1")
        recogniser = gr.Textbox(
            DEFAULT_RECOGNISER, label="Recogniser", info="Any Whisper or CTC model. The default is a download of 1 GB."
        )
        use_ipa = gr.Checkbox(label="Give the voices the table's ipa column")
        is_quick = gr.Checkbox(label="Quick: only error rates, flags and speed")
    evaluate_button = gr.Button("Evaluate", variant="primary")
    with page.state.create_accordion("Past evaluations"):
        past_evaluations = HtmlPanel()
    progress = JobProgress(storage_name="evaluation")
    report_panel = ResultPanel()
    evaluation_name = gr.Textbox("", visible=False)
    with create_dependent_column(evaluation_name):
        with gr.Row():
            study_name = gr.Textbox(label="The study's name")
            protocol = gr.Dropdown(PROTOCOL_CHOICES, label="Its test", filterable=False)
        study_button = gr.Button("Make a blinded listening study of these clips")
        study_progress = JobProgress(storage_name="evaluation's study")

    # Keyed by browser storage name, in the order of the parameters of `start_evaluation`.
    option_fields = {
        "lang": language,
        "chosen": voices,
        "typed": sentences_text,
        "texts": sentences_file,
        "checkpoints": checkpoint_directory,
        "clips": clip_directories,
        "reference": reference_directory,
        "seeds": seeds,
        "sweep": sweep,
        "recogniser": recogniser,
        "use_ipa": use_ipa,
        "quick": is_quick,
    }
    page.state.persist_fields(**option_fields, evaluation=evaluation_name, study_name=study_name, study_test=protocol)

    gr.on(
        [tab.select, language.change],
        page.bind(update_voice_checkboxes),
        [language, voices],
        [progress, voices],
        **RETRYABLE_EVENT,
    )
    clear_outputs([evaluate_button.click, past_evaluations.submit], [report_panel, evaluation_name, study_progress])
    evaluate_button.click(page.bind(start_evaluation), list(option_fields.values()), progress, **RETRYABLE_EVENT)
    past_evaluations.submit(page.bind(open_past_evaluation), None, progress, **RETRYABLE_EVENT)
    progress.end(page.bind(show_evaluation), None, [report_panel, evaluation_name], **RETRYABLE_EVENT)
    gr.on([tab.select, progress.end], page.bind(list_past_evaluations), None, past_evaluations, **RETRYABLE_EVENT)
    study_button.click(
        page.bind(start_study_creation), [evaluation_name, study_name, protocol], study_progress, **RETRYABLE_EVENT
    )
    study_progress.end(page.bind(show_created_study), None, study_progress, **RETRYABLE_EVENT)


@show_errors_inline
def start_evaluation(
    page: AppPage,
    language: str,
    voice_names: list[str],
    sentences_text: str | None,
    sentences_file: str | None,
    checkpoint_directory: str | None,
    clip_directories: str | None,
    reference_directory: str | None,
    seeds: list[int] | None,
    sweep: str | None,
    recogniser: str | None,
    use_ipa: bool,
    is_quick: bool,
) -> JobHandle:
    options = EvaluationOptions(
        lang=language,
        texts=_get_sentences_path(page, sentences_text or "", get_uploaded_path(sentences_file)),
        voices=voice_names or (),
        seeds=seeds or (DEFAULT_SEED,),
        clips=[path for line in (clip_directories or "").splitlines() if (path := parse_server_path(line))],
        reference=parse_server_path(reference_directory),
        recogniser=(recogniser or "").strip() or DEFAULT_RECOGNISER,
        use_ipa=use_ipa,
        quick=is_quick,
        checkpoints=parse_server_path(checkpoint_directory),
        # "noise = 0.3, 1 length=1,2" becomes ["noise=0.3,1", "length=1,2"].
        sweep=re.sub(r"\s*([=,])\s*", r"\1", sweep or "").split(),
    )

    def run_and_save(progress: ProgressTracker) -> Evaluation:
        evaluation = run_evaluation(page.context.config, options, progress=progress)
        save_evaluation(evaluation)
        return evaluation

    directories = [*options.clips, *filter(None, [options.checkpoints])]
    system_names = ", ".join([*options.voices, *(directory.name for directory in directories)])
    title = f"Evaluating {system_names} on {options.texts.name if options.texts else 'the stress test'}"
    return page.jobs.start_job("evaluation", title, options, run_and_save, is_cancellable=True)


@show_errors_inline
def open_past_evaluation(page: AppPage, event: gr.EventData) -> JobHandle:
    name = parse_event(event, EvaluationReference).name
    return page.jobs.start_job("past evaluation", "Opening it", name, lambda _: _load_saved_evaluation(page, name))


@show_errors_inline
def show_evaluation(page: AppPage, event: JobSuccessData) -> tuple[str, str]:
    """Return the report's HTML and the evaluation's name."""
    evaluation = page.jobs.get_result(event.job_id, Evaluation)
    base_url = f"{_get_evaluations_url(page)}/{quote(evaluation.directory.name)}"
    links = {file_name: (title, f"{base_url}/{file_name}") for file_name, title in EVALUATION_FILE_TITLES.items()}
    sections = [
        render_macro("render_title", evaluation.title),
        render_macro("render_download_links", links),
        render_evaluation_html(evaluation, lambda path: f"{base_url}/{quote(path.as_posix())}"),
    ]
    return "".join(sections), evaluation.directory.name


@show_errors_inline
def list_past_evaluations(page: AppPage) -> str:
    evaluations = list_evaluations(_get_evaluations_directory(page))[:MAX_LISTED_EVALUATION_COUNT]
    return render_macro("render_past_evaluations", evaluations, _get_evaluations_url(page))


@show_errors_inline
def start_study_creation(page: AppPage, evaluation_name: str, study_name: str | None, protocol: str) -> JobHandle:
    context = page.context
    name = (study_name or "").strip()
    evaluation = _load_saved_evaluation(page, evaluation_name)

    def create_draft(_: ProgressTracker) -> Study:
        return create_study_from_evaluation(
            context.config, context.database, name, evaluation, StudyState.DRAFT, protocol
        )

    request = (evaluation_name, name, protocol)
    return page.jobs.start_job("study from evaluation", f"Making the study {name}", request, create_draft)


@show_errors_inline
def show_created_study(page: AppPage, event: JobSuccessData) -> str:
    study = page.jobs.get_result(event.job_id, Study)
    return render_macro("render_success", f"Saved {study.name} as a draft. Preview it and open it in the Studies tab.")


def _get_sentences_path(page: AppPage, sentences_text: str, uploaded_path: Path | None) -> Path | None:
    """Return the uploaded file, or a file to which `sentences_text` is written, or None if there is neither."""
    if not sentences_text.strip():
        return uploaded_path
    if uploaded_path:
        raise InputError("Sentences are both typed and in a file. Clear one of them.")
    # The file's name appears in the report's title.
    path = _get_evaluations_directory(page) / CACHE_DIRECTORY_NAME / hash_repr(sentences_text) / "typed sentences"
    write_atomically(path, sentences_text.encode())
    return path


def _load_saved_evaluation(page: AppPage, name: str) -> Evaluation:
    parent_directory = _get_evaluations_directory(page)
    # `name` comes from the browser, so it is looked up and never trusted as a path.
    if name not in [record.name for record in list_evaluations(parent_directory)]:
        raise NotFoundError("This evaluation's files are gone. Evaluate again.")
    return load_evaluation(parent_directory / name)


def _get_evaluations_directory(page: AppPage) -> Path:
    return page.context.config.data_directory / EVALUATIONS_DIRECTORY_NAME


def _get_evaluations_url(page: AppPage) -> str:
    return f"{page.context.path_prefix}{ORGANISER_PATH}/{EVALUATIONS_DIRECTORY_NAME}"
