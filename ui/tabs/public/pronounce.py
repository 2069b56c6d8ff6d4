"""The Pronounce tab: record an English word or phrase, and get a score for each phone."""

import re
from functools import partial
from urllib.parse import urlencode

import gradio as gr

from sikia.backends.errors import InputError
from sikia.backends.pronunciation.whisper_encoder import load_whisper_encoder
from sikia.backends.pronunciation.word_list import MAX_WORD_LIST_CHARACTERS, WordList, build_word_list, parse_word_list
from sikia.ui.components.events import RETRYABLE_EVENT, clear_outputs, show_errors_inline
from sikia.ui.components.html_panel import ResultPanel
from sikia.ui.components.job_progress import JobProgress
from sikia.ui.components.page import AppPage
from sikia.ui.components.pronunciation_practice import PracticeContent, PracticeWordList, PronunciationPractice
from sikia.ui.examples import TEACHER_LIST_NAME, WORD_LISTS
from sikia.ui.server.jobs import JobHandle
from sikia.ui.server.public_url import get_base_url
from sikia.ui.server.templating import render_macro

MAX_LISTED_ERROR_COUNT = 5


def build_pronounce_tab(page: AppPage, tab: gr.Tab) -> None:
    context = page.context
    practice = PronunciationPractice(path_prefix=context.path_prefix, has_wavlm=context.wavlm_scorer is not None)
    scorer_progress = JobProgress(is_result=False)
    with page.state.create_accordion("For teachers: share a list of your own"):
        word_list_text = gr.Textbox(
            label="Words and phrases",
            info="Put commas or new lines between them.",
            lines=3,
            placeholder="Week 3: river, ice cream, good morning",
        )
        share_button = gr.Button("Make a link")
        link_panel = ResultPanel()
    page.state.persist_fields(own=word_list_text)

    page.state.loaded.then(load_word_lists, None, practice, **RETRYABLE_EVENT)
    tab.select(page.bind(load_scorer), None, scorer_progress, **RETRYABLE_EVENT)
    clear_outputs([word_list_text.input], [link_panel])
    share_button.click(page.bind(share_word_list), word_list_text, link_panel, **RETRYABLE_EVENT)


@show_errors_inline
def load_word_lists(request: gr.Request) -> PracticeContent:
    """Return the built-in word lists, preceded by the teacher's list if the page's URL has `?words=`."""
    built_in_lists = [PracticeWordList(title, title, items) for title, items in WORD_LISTS.items()]
    query = dict(request.query_params)
    if "words" not in query:
        return PracticeContent(built_in_lists)
    try:
        word_list = decode_word_list(query["words"], query.get("title", ""))
    except InputError as error:
        return PracticeContent(built_in_lists, warning=f"The list in this link cannot be used. {error}")
    teacher_list = PracticeWordList(TEACHER_LIST_NAME, word_list.title, word_list.items, is_teacher_list=True)
    return PracticeContent([teacher_list, *built_in_lists], _format_item_errors(word_list))


@show_errors_inline
def load_scorer(page: AppPage) -> JobHandle | None:
    return page.jobs.load_model("the scorer", partial(load_whisper_encoder, page.context.config.models))


@show_errors_inline
def share_word_list(page: AppPage, word_list_text: str | None, request: gr.Request) -> str:
    word_list = parse_word_list(word_list_text or "")
    link = get_base_url(page.context, str(request.url)).build_link(f"/?{encode_word_list(word_list)}")
    return render_macro("render_shared_word_list", word_list, link, _format_item_errors(word_list))


def encode_word_list(word_list: WordList) -> str:
    """Encode `word_list` as a query string. Items are comma-separated, or newline-terminated if any has punctuation."""
    if all(re.fullmatch(r"[\w' -]+", item) for item in word_list.items):
        query = {"words": ",".join(word_list.items)}
    else:
        query = {"words": "".join(f"{item}\n" for item in word_list.items)}
    if word_list.title:
        query["title"] = word_list.title
    return urlencode(query, safe=",")


def decode_word_list(words: str, title: str) -> WordList:
    """Parse the `words` and `title` query parameters that `encode_word_list` writes."""
    words = words[: 2 * MAX_WORD_LIST_CHARACTERS]
    return build_word_list(title, words.split("\n" if "\n" in words else ","))


def _format_item_errors(word_list: WordList) -> str:
    if not word_list.item_errors:
        return ""
    return "Left out of the list: " + " ".join(word_list.item_errors[:MAX_LISTED_ERROR_COUNT])
