"""The Gradio pages' double-click guard, at its real interval. Other browser tests disable it between double clicks."""

import time

from tests.helpers.browser import DOUBLE_CLICK_INTERVAL_MS, dispatch_click

ADD_COUNTING_BUTTON = """() => {
    const button = document.createElement("button");
    button.style.cssText = "position: fixed; inset: 0; width: 100vw; height: 100vh; z-index: 9999";
    window.clickCount = 0;
    button.onclick = () => window.clickCount++;
    document.body.append(button);
}"""


def test_guard_drops_only_clicks_that_are_close_in_time_and_position(server, open_page):
    page = open_page(server.url, double_click_guard=True)
    page.evaluate(ADD_COUNTING_BUTTON)
    interval_s = DOUBLE_CLICK_INTERVAL_MS / 1000
    # The events carry explicit timestamps, so the test neither sleeps nor depends on the machine's speed.
    start_time_s = time.time()

    def count_clicks_after_click(x, offset_s):
        dispatch_click(page, x, 100, start_time_s + offset_s)
        return page.evaluate("window.clickCount")

    assert count_clicks_after_click(x=100, offset_s=0) == 1
    assert count_clicks_after_click(x=105, offset_s=0.9 * interval_s) == 1
    assert count_clicks_after_click(x=100, offset_s=1.1 * interval_s) == 2
    assert count_clicks_after_click(x=200, offset_s=1.2 * interval_s) == 3
