"""The public Gradio app and the organiser's.

They are separate apps because any client can call the handlers of a hidden tab.
"""

import json
from collections.abc import Callable, Mapping, Sequence

import gradio as gr
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.middleware.gzip import DEFAULT_EXCLUDED_CONTENT_TYPES, GZipMiddleware

from sikia.backends.reports.templating import REPORT_STYLESHEET_PATH
from sikia.ui.components.page import AppPage
from sikia.ui.components.page_state import PageState
from sikia.ui.components.speech_player import create_voice_load_router
from sikia.ui.components.uploads import UploadBlocks
from sikia.ui.server.context import AppContext
from sikia.ui.server.jobs import JobManager
from sikia.ui.server.js_bundler import get_js_bundle
from sikia.ui.server.middleware import MAX_UPLOAD_BYTES
from sikia.ui.server.paths import MANUAL_PATH, ORGANISER_PATH, SIGN_OUT_PATH
from sikia.ui.server.templating import STATIC_DIRECTORY, load_stylesheets, render_macro
from sikia.ui.tabs.organiser.evaluate import build_evaluate_tab
from sikia.ui.tabs.organiser.plan import build_plan_tab
from sikia.ui.tabs.organiser.results import build_results_tab
from sikia.ui.tabs.organiser.studies import build_studies_tab
from sikia.ui.tabs.organiser.voices import build_voices_tab, list_missing_models
from sikia.ui.tabs.public.listen import build_listen_tab
from sikia.ui.tabs.public.pronounce import build_pronounce_tab
from sikia.ui.tabs.public.results import build_published_results_tab
from sikia.ui.tabs.public.speak import build_speak_tab
from sikia.ui.theme import create_theme

type TabBuilder = Callable[[AppPage, gr.Tab], None]

# To add a tab, add its title and its builder to one of these.
PUBLIC_TABS: dict[str, TabBuilder] = {
    "Speak": build_speak_tab,
    "Pronounce": build_pronounce_tab,
    "Listen": build_listen_tab,
    "Results": build_published_results_tab,
}
ORGANISER_TABS: dict[str, TabBuilder] = {
    "Studies": build_studies_tab,
    "Results": build_results_tab,
    "Evaluate": build_evaluate_tab,
    "Plan": build_plan_tab,
    "Voices": build_voices_tab,
}
# The title and URL, relative to `MANUAL_PATH`, of the page that a tab links to. A tab without an entry has no link.
MANUAL_LINKS: dict[TabBuilder, tuple[str, str]] = {
    build_speak_tab: ("Speak", "speak.md"),
    build_pronounce_tab: ("Pronounce", "pronounce.md"),
    build_listen_tab: ("The listener's page", "studies.md#the-listeners-page"),
    build_published_results_tab: ("Results", "results.md"),
    build_studies_tab: ("Run a first study", "first-study.md"),
    build_results_tab: ("Results", "results.md"),
    build_evaluate_tab: ("Evaluate", "evaluate.md"),
    build_plan_tab: ("Planning", "results.md#planning"),
    build_voices_tab: ("Voices", "speak.md#voices"),
}

MAX_QUEUED_EVENT_COUNT = 64
UPLOAD_CLEANUP_INTERVAL_S = 600
UPLOAD_LIFETIME_S = 3600
ROOT_ELEMENT_ID = "sikia"
GLOBAL_STYLESHEET_NAMES = ("colours.css", "global.css", "gradio-overrides.css")
NESTED_STYLESHEET_PATHS = (
    STATIC_DIRECTORY / "app.css",
    STATIC_DIRECTORY / "pronounce.css",
    STATIC_DIRECTORY / "listening-test.css",
    REPORT_STYLESHEET_PATH,
)


def format_missing_models() -> str:
    """Return the start-up message about built-in models that are not downloaded, or "" if there are none."""
    descriptions = [f"{model.title} ({model.size_mb} MB)" for model in list_missing_models()]
    if not descriptions:
        return ""
    return (
        f"Not on this computer yet: {'; '.join(descriptions)}. Each downloads on first use. "
        "Listening tests work without them."
    )


def mount_public_app(app: FastAPI, context: AppContext) -> None:
    jobs = JobManager(context.scheduler, context.path_prefix, "/-/jobs")
    app.include_router(jobs.create_router())
    app.include_router(create_voice_load_router(context, jobs))
    blocks = gr.Blocks(title="Sikia", analytics_enabled=False, fill_width=True)
    with blocks, gr.Column(elem_id=ROOT_ELEMENT_ID):
        _build_page(blocks, context, jobs, "Speech in Swahili and Sinhala-English", PUBLIC_TABS)
    # Gradio compresses its scripts and stylesheets, but not the page, which embeds the app's whole configuration.
    excluded_types = (*DEFAULT_EXCLUDED_CONTENT_TYPES, "text/javascript", "text/css")
    compression = Middleware(GZipMiddleware, compresslevel=6, exclude_content_types=excluded_types)
    # `GradioDenyListMiddleware` closes this app's upload route. The size limit is a second defence.
    _mount_blocks(app, blocks, "/", _build_head(context, "public-app.js"), max_upload_bytes=1, middleware=[compression])


def mount_organiser_app(app: FastAPI, context: AppContext) -> None:
    jobs = JobManager(context.scheduler, context.path_prefix, f"{ORGANISER_PATH}/jobs")
    app.include_router(jobs.create_router())
    blocks = UploadBlocks(
        title="Sikia organiser",
        analytics_enabled=False,
        fill_width=True,
        delete_cache=(UPLOAD_CLEANUP_INTERVAL_S, UPLOAD_LIFETIME_S),
    )
    with blocks, gr.Column(elem_id=ROOT_ELEMENT_ID):
        _build_page(blocks, context, jobs, "Organiser", ORGANISER_TABS)
        gr.HTML(render_macro("render_sign_out_form", context.path_prefix + SIGN_OUT_PATH), apply_default_css=False)
    _mount_blocks(app, blocks, ORGANISER_PATH, _build_head(context, "organiser-app.js"), MAX_UPLOAD_BYTES)


def _build_page(
    blocks: gr.Blocks, context: AppContext, jobs: JobManager, subtitle: str, tab_builders: Mapping[str, TabBuilder]
) -> None:
    gr.HTML(render_macro("render_header", context.path_prefix, subtitle), apply_default_css=False)
    page = AppPage(context, jobs, PageState(blocks))
    for title, build_tab in tab_builders.items():
        with page.state.create_tab(title) as tab:
            build_tab(page, tab)
            if build_tab in MANUAL_LINKS:
                page_title, relative_url = MANUAL_LINKS[build_tab]
                url = f"{context.path_prefix}{MANUAL_PATH}/{relative_url}"
                gr.HTML(render_macro("render_manual_link", page_title, url), apply_default_css=False)
    page.state.attach_listeners()


def _build_head(context: AppContext, js_entry_point: str) -> str:
    """Build the inline styles and script. Gradio's `css=` would rewrite selectors, and break :root and @font-face."""
    global_css = load_stylesheets(context.path_prefix, *GLOBAL_STYLESHEET_NAMES)
    # Nesting under an id gives each rule a higher specificity than Gradio's resets of headings, margins and buttons.
    nested_css = "".join(path.read_text(encoding="utf-8") for path in NESTED_STYLESHEET_PATHS)
    return (
        f'<link rel="icon" href="{context.path_prefix}/-/static/icon.svg">'
        f"<style>{global_css}\n#{ROOT_ELEMENT_ID} {{\n{nested_css}}}</style>"
        f"<script>{get_js_bundle(js_entry_point)}\nsikia.pathPrefix = {json.dumps(context.path_prefix)};</script>"
    )


def _mount_blocks(
    app: FastAPI, blocks: gr.Blocks, path: str, head: str, max_upload_bytes: int, middleware: Sequence[Middleware] = ()
) -> None:
    gr.mount_gradio_app(
        app,
        blocks.queue(max_size=MAX_QUEUED_EVENT_COUNT),
        path,
        theme=create_theme(),
        head=head,
        footer_links=[],
        show_error=False,
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        mcp_server=False,
        max_file_size=max_upload_bytes,
        app_kwargs={"middleware": middleware},
    )
