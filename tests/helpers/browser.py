"""Playwright helpers for the Gradio pages and the listener page."""

import json
import os
import re
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

# In order of preference. The headless shell has no browser UI, and so opens a page in much less time.
CHROMIUM_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
NARROW_PHONE = PHONE | {"viewport": {"width": 320, "height": 568}}
DESKTOP = {"viewport": {"width": 1200, "height": 850}}
# Only a failing wait lasts this long.
TIMEOUT_MS = 1000 * int(os.environ.get("SIKIA_TEST_TIMEOUT_S", 60))
POLLING_INTERVAL_MS = 20
CLIP_PLAYBACK_RATE = 4
# The page's real interval, from ui/js/shared/timing.js.
DOUBLE_CLICK_INTERVAL_MS = 500
DOUBLE_CLICK_GAP_S = 0.04

GRADIO_REQUEST_COUNTER_SCRIPT = Path(__file__).with_name("gradio-request-counter.js")
DISABLE_DOUBLE_CLICK_GUARD_SCRIPT = "window.sikiaDoubleClickIntervalMs = 0"
CLICK_TIMER_SCRIPT = "addEventListener('click', (event) => { window.lastClickTimeMs = event.timeStamp; }, true)"
# Evaluates to a promise that resolves when the listening test has downloaded its prefetched clips.
CLIP_PREFETCH_EXPRESSION = "document.querySelector('sikia-player').clipCache.lastDownload"


def launch_chromium(playwright, microphone_path=None):
    """Launch the system's Chromium, or else Playwright's. The fake microphone plays `microphone_path` once."""
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--mute-audio",
        "--disable-gpu",  # GPU emulation is slower than software rendering.
        # A test's pages are too short-lived to repay JIT compilation.
        "--js-flags=--no-turbofan --no-maglev --no-sparkplug --min-semi-space-size=64",
    ]
    if microphone_path:
        flags += [
            "--use-fake-device-for-media-stream",
            "--use-fake-ui-for-media-stream",
            f"--use-file-for-fake-audio-capture={microphone_path}%noloop",
        ]
    executable_path = next(filter(None, map(shutil.which, CHROMIUM_PROGRAMS)), None)
    return playwright.chromium.launch(executable_path=executable_path, args=flags)


def save_screenshot(page, name):
    """Save `name`.png in the directory that SIKIA_SCREENSHOTS names. Do nothing if that variable is unset."""
    if screenshot_directory := os.environ.get("SIKIA_SCREENSHOTS"):
        page.screenshot(path=f"{screenshot_directory}/{name}.png", full_page=True)


def is_within_viewport_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def list_rendered_fonts(page, selector):
    """Return the family names of the fonts that draw the text of the first element that matches `selector`."""
    cdp_session = page.context.new_cdp_session(page)
    cdp_session.send("DOM.enable")
    cdp_session.send("CSS.enable")
    root_id = cdp_session.send("DOM.getDocument")["root"]["nodeId"]
    node = cdp_session.send("DOM.querySelector", {"nodeId": root_id, "selector": selector})
    return [font["familyName"] for font in cdp_session.send("CSS.getPlatformFontsForNode", node)["fonts"]]


def expect_in_viewport(locator):
    expect(locator).to_be_in_viewport(ratio=0.9)


# Controls


def get_button(container, name):
    """Locate the button whose whole label is `name`, ignoring a trailing ellipsis or an accordion's arrow."""
    return container.get_by_role("button", name=re.compile(f"^{re.escape(name)}(…| ?▼)?$"))


def get_field(page, label):
    """Locate the first visible input whose label contains `label`."""
    return page.get_by_label(label, exact=False).filter(visible=True).first


def click_button(page, name, within=None, double_click=False):
    """Click the button labelled `name`, inside the locator `within` if one is given."""
    button = get_button(within or page, name)
    if double_click:
        double_click_element(page, button)
    else:
        button.click()


@contextmanager
def enable_double_click_guard(page):
    """Apply the real double-click interval inside the block, once the previous click is older than that interval."""
    page.wait_for_function(f"performance.now() - (window.lastClickTimeMs ?? 0) > {DOUBLE_CLICK_INTERVAL_MS}")
    previous_interval_ms = page.evaluate("window.sikiaDoubleClickIntervalMs ?? null")
    page.evaluate("window.sikiaDoubleClickIntervalMs = null")
    yield
    page.evaluate(f"window.sikiaDoubleClickIntervalMs = {json.dumps(previous_interval_ms)}")


def dispatch_click(page, x, y, timestamp_s, click_count=1):
    """Send a trusted left click at viewport coordinates (`x`, `y`), with `timestamp_s` as its Unix time."""
    cdp_session = page.context.new_cdp_session(page)
    click = {"x": x, "y": y, "button": "left", "clickCount": click_count, "timestamp": timestamp_s}
    for event_type in ("mousePressed", "mouseReleased"):
        cdp_session.send("Input.dispatchMouseEvent", {"type": event_type, **click})


def double_click_element(page, locator):
    """Double-click with the page's guard enabled.

    The events carry explicit timestamps: on a busy machine the second click could otherwise miss the guard's interval.
    """
    with enable_double_click_guard(page):
        locator.hover()
        box = locator.bounding_box()
        centre_x, centre_y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        start_time_s = time.time()
        for click_index in range(2):
            dispatch_click(page, centre_x, centre_y, start_time_s + DOUBLE_CLICK_GAP_S * click_index, click_index + 1)
            page.wait_for_timeout(1000 * DOUBLE_CLICK_GAP_S)


def confirm_dialog(page, dialog_title, button_name):
    """Double-click `button_name` in a modal dialog, which also checks that the second click has no effect."""
    click_button(page, button_name, page.get_by_role("dialog", name=dialog_title), double_click=True)


def select_dropdown_option(page, label, option):
    """Select `option` in the `gr.Dropdown` labelled `label`."""
    dropdown = page.get_by_label(label, exact=True).filter(visible=True)
    dropdown.click()
    page.locator(".block", has=dropdown).last.get_by_role("option", name=option, exact=True).click()


def download_file(page, link_name):
    """Click the first link named `link_name`, and return the downloaded bytes."""
    with page.expect_download() as download:
        page.get_by_role("link", name=link_name).first.click()
    return download.value.path().read_bytes()


# Gradio pages


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def wait_until_settled(page):
    """Wait until a Gradio page has no pending event requests, which change its layout after the load event."""
    page.wait_for_function("!window.gradio_config || gradioRequests.isIdle()", polling=50)


def wait_until_browser_is_idle(page):
    """Wait for Gradio to dispatch a field's `input` and `change` events, which it does some time after the edit."""
    page.evaluate("new Promise((resolve) => requestIdleCallback(() => resolve(), { timeout: 5000 }))")


def reload_page(page, expected_tab):
    wait_until_browser_is_idle(page)
    page.reload()
    wait_until_settled(page)
    expect(page.get_by_role("tab", name=expected_tab, exact=True)).to_have_attribute("aria-selected", "true")


@contextmanager
def simulate_disconnection(page, fault_proxy):
    """Run the block offline. Then check that the page reports it, and recovers without a reload on reconnection."""
    page.evaluate("window.isSamePageLoad = true")
    fault_proxy.disconnect()
    yield
    expect_in_viewport(page.get_by_text("No connection").first)
    fault_proxy.reconnect()
    expect(page.get_by_text("No connection")).to_have_count(0)
    assert page.evaluate("window.isSamePageLoad")


# Listening tests


def start_listening_test(open_page, server, code, query=""):
    """Open the study with invitation `code` on a new device, pass its welcome screen, and return the page."""
    page = open_page(f"{server.url}/l/{code}{query}")
    expect(page.locator(".primary-action")).to_be_visible()
    page.keyboard.press("Enter")
    return page


def activate_button(page, partial_name):
    page.get_by_role("button", name=partial_name).press("Enter")


def get_trial_count(page):
    return int(page.locator("sikia-player progress").get_attribute("max"))


def wait_for_trial(page, trial_index):
    is_shown = "trialIndex => document.querySelector('sikia-player progress')?.value === trialIndex"
    page.wait_for_function(is_shown, arg=trial_index, polling=POLLING_INTERVAL_MS)


def play_trial_clips(page):
    """Play the current trial's clips with the Space key, at `CLIP_PLAYBACK_RATE`, until its responses unlock."""
    page.locator("sikia-player audio").evaluate(
        "(audio, rate) => { audio.playbackRate = audio.defaultPlaybackRate = rate; }", CLIP_PLAYBACK_RATE
    )
    get_state_unless_playing = """() => {
        const trial = document.querySelector("sikia-player").currentTrial;
        return trial.isUnlocked ? "unlocked" : trial.playback.activeSlot === null && "idle";
    }"""
    deadline_s = time.monotonic() + TIMEOUT_MS / 1000
    # Press Space only while idle. Otherwise the clip could end first, and the space be typed into the transcript.
    while page.wait_for_function(get_state_unless_playing, polling=POLLING_INTERVAL_MS).json_value() == "idle":
        assert time.monotonic() < deadline_s, f"The trial's responses did not unlock within {TIMEOUT_MS} ms."
        page.keyboard.press("Space")


def answer_trial(page, trial_index, keys):
    """Wait for the trial, play its clips, type `keys` and press Enter."""
    wait_for_trial(page, trial_index)
    play_trial_clips(page)
    page.keyboard.type(str(keys))
    page.keyboard.press("Enter")


def expect_completion_screen(page, heading="Thank you!"):
    expect(page.get_by_role("heading", name=heading)).to_be_visible()
