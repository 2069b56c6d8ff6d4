"""The organiser's Voices tab."""

import pytest
from playwright.sync_api import expect

from sikia.backends.tts.installation import add_voice
from tests.helpers.browser import (
    click_button,
    confirm_dialog,
    expect_in_viewport,
    get_field,
    is_within_viewport_width,
    open_tab,
    reload_page,
    save_screenshot,
    simulate_disconnection,
)
from tests.helpers.tiny_models import create_mms_voice

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models") / "mms"
    create_mms_voice(directory)
    return directory


def list_added_voices(registry):
    return [voice.metadata.name for voice in registry.list_voices() if voice.metadata.engine != "kokoro"]


def open_voices_tab(open_page, url):
    page = open_page(url)
    open_tab(page, "Voices")
    return page


def test_downloads_fail_with_message_when_hub_is_offline(start_server, open_page, tmp_path):
    server = start_server(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "empty"))
    page = open_voices_tab(open_page, server.urls["organiser"])
    click_button(page, "Add mms-swahili")
    expect(page.get_by_role("alert")).to_contain_text("disables downloads")
    expect_in_viewport(page.get_by_role("alert"))
    click_button(page, "Download the built-in voice and scorer")
    expect(page.get_by_role("alert").filter(has_text="disables downloads")).to_have_count(2)


def test_voices_are_added_through_double_click_reload_and_disconnection(
    fault_proxy, registry, open_page, model_directory
):
    page = open_voices_tab(open_page, fault_proxy.organiser_url)
    click_button(page, "Add another")
    get_field(page, "A folder on the server").fill(str(model_directory))
    for name in ("one", "two"):
        get_field(page, "Name").fill(name)
        click_button(page, "Add", double_click=True)
        expect(page.get_by_role("region", name=name)).to_be_visible()
        expect_in_viewport(page.get_by_text(f"Added {name}"))
    get_field(page, "Name").fill("three")
    reload_page(page, "Voices")
    with simulate_disconnection(page, fault_proxy):
        click_button(page, "Add")
    expect(page.get_by_role("region", name="three")).to_be_visible()
    assert list_added_voices(registry) == ["one", "two", "three"]


def test_default_voice_reaches_public_page_only_once_shown(server, registry, open_page, model_directory):
    add_voice(registry, "custom", str(model_directory))
    page = open_voices_tab(open_page, server.urls["organiser"])
    card = page.get_by_role("region", name="custom")
    click_button(page, "Make it the default", card)
    expect(card).to_contain_text("While it is hidden, visitors get kokoro-female")
    expect(card).not_to_contain_text("Visitors get this voice")
    save_screenshot(page, "voices-phone")
    assert is_within_viewport_width(page)
    click_button(page, "Offer to visitors", card, double_click=True)
    expect(card).to_contain_text("Visitors get this voice first for Swahili")
    expect(get_field(open_page(server.url), "Voice")).to_have_value("custom")


def test_voice_is_removed_only_after_confirmation(server, registry, open_page, model_directory):
    for name in ("one", "two"):
        add_voice(registry, name, str(model_directory))
    page = open_voices_tab(open_page, server.urls["organiser"])
    click_button(page, "Remove", page.get_by_role("region", name="two"))
    click_button(page, "Cancel")
    click_button(page, "Remove", page.get_by_role("region", name="one"), double_click=True)
    confirm_dialog(page, "Remove the voice one?", "Remove")
    expect(page.get_by_role("region", name="one")).to_have_count(0)
    assert list_added_voices(registry) == ["two"]
