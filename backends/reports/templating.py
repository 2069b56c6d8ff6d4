"""Jinja set-up for reports, and the wrapper page of a standalone report."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
REPORT_STYLESHEET_PATH = TEMPLATE_DIRECTORY / "results.css"


def create_template_environment(template_directory: Path) -> Environment:
    """Return a Jinja environment that escapes HTML and raises on undefined variables.

    It loads from `template_directory`, and then from the shared `TEMPLATE_DIRECTORY`.
    """
    loader = FileSystemLoader([template_directory, TEMPLATE_DIRECTORY])
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def render_standalone_page(title: str, body_html: str) -> str:
    """Wrap `body_html`, which is not escaped, in an HTML page with inline styles and no external resources."""
    return _get_environment().get_template("report.html").render(title=title, body=body_html)


@cache
def _get_environment() -> Environment:
    return create_template_environment(TEMPLATE_DIRECTORY)
