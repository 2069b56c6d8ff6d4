"""The manual: the Markdown pages of `docs/`, served as HTML so that they can be read without the internet."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
from markdown_it import MarkdownIt
from markupsafe import Markup

from sikia.backends.errors import NotFoundError
from sikia.ui.server.paths import MANUAL_PATH
from sikia.ui.server.templating import render_page

MANUAL_DIRECTORY = Path(__file__).parents[2] / "docs"
START_PAGE_NAME = "first-study.md"


@dataclass(frozen=True)
class ManualPage:
    title: str
    html: Markup


def create_manual_router(path_prefix: str) -> APIRouter:
    """Serve each file at its path relative to `docs/`, so that the pages' relative links need no rewriting."""
    router = APIRouter(prefix=MANUAL_PATH)

    @router.get("")
    @router.get("/")
    def redirect_to_start_page() -> Response:
        return RedirectResponse(f"{path_prefix}{MANUAL_PATH}/{START_PAGE_NAME}")

    @router.get("/images/{file_name}")
    def get_manual_image(file_name: str) -> Response:
        paths_by_name = {path.name: path for path in MANUAL_DIRECTORY.glob("images/*")}
        if file_name not in paths_by_name:
            raise NotFoundError(f"The manual has no image {file_name!r}.")
        return FileResponse(paths_by_name[file_name])

    @router.get("/{file_name}")
    def get_manual_page(file_name: str) -> Response:
        pages = _load_manual_pages()
        if file_name not in pages:
            raise NotFoundError(f"The manual has no page {file_name!r}.")
        title = pages[file_name].title
        return HTMLResponse(render_page("manual.html", prefix=path_prefix, title=title, pages=pages, name=file_name))

    return router


@cache
def _load_manual_pages() -> dict[str, ManualPage]:
    paths = sorted(MANUAL_DIRECTORY.glob("*.md"))
    return {path.name: _render_markdown(path.read_text(encoding="utf-8")) for path in paths}


def _render_markdown(source: str) -> ManualPage:
    """Render `source` with tables and without raw HTML. Its first heading is the title."""
    parser = MarkdownIt("js-default")
    tokens = parser.parse(source)
    headings = [(token, inline.content) for token, inline in pairwise(tokens) if token.type == "heading_open"]
    for token, text in headings:
        token.attrSet("id", to_heading_anchor(text))
    return ManualPage(title=headings[0][1], html=Markup(parser.renderer.render(tokens, parser.options, {})))


def to_heading_anchor(heading: str) -> str:
    """Return the anchor that GitHub generates for `heading`, which the pages' links use."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
