"""Consistency of the documentation with the code."""

import re
from pathlib import Path

import pytest
import typer

from sikia.ui.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def read_page(path):
    return path.read_text(encoding="utf-8")


def list_anchors(path):
    """Return the anchors that GitHub generates for the headings of a page."""
    headings = re.findall(r"^#+ (.*)", read_page(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_options(command):
    options = {parameter.opts[0] for parameter in command.params if parameter.opts[0].startswith("-")}
    return options.union(*map(list_options, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for relative_path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_page(page)):
        target = page.parent / relative_path if relative_path else page
        assert target.exists(), relative_path
        assert not anchor or anchor in list_anchors(target), f"{relative_path}#{anchor}"


def test_cli_reference_lists_every_option():
    documented_options = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", read_page(ROOT / "docs" / "cli.md")))
    assert documented_options - {"--help"} == list_options(typer.main.get_command(app))


def test_contributing_example_is_the_tested_tab():
    example = read_page(ROOT / "tests" / "browser" / "extension" / "ipa_tab.py")
    assert example in read_page(ROOT / "CONTRIBUTING.md")
