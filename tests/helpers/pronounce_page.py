"""Playwright helpers for the Pronounce tab."""

from functools import cache

from playwright.sync_api import expect

import sikia
from tests.helpers.browser import click_button, get_button, wait_until_browser_is_idle


@cache
def synthesise_english(text):
    """Return `text` in the default English voice, which stands in for a learner."""
    return sikia.speak(text, "en")


def get_prompt_input(page):
    return page.get_by_role("textbox", name="English word")


def get_displayed_score(page, prompt):
    """Wait for the score card of `prompt`, and return its score."""
    expect(page.get_by_role("heading", name=prompt, exact=True)).to_be_visible()
    return int(page.locator(".score").inner_text().split("/")[0])


def upload_recording(page, encoded_audio):
    file_payload = {"name": "recording", "mimeType": "audio/wav", "buffer": encoded_audio}
    page.locator("sikia-pronounce input[type=file]").set_input_files(file_payload)


def create_word_list_link(page, word_list_text):
    """Enter a teacher's word list, and return the link that Copy puts on the clipboard."""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    expect(get_prompt_input(page)).to_be_visible()
    click_button(page, "For teachers: share a list of your own")
    page.get_by_role("textbox", name="Words and phrases").fill(word_list_text)
    wait_until_browser_is_idle(page)
    click_button(page, "Make a link")
    click_button(page, "Copy")
    expect(get_button(page, "Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")
