"""The listening test, embedded in a tab. The custom element is in `ui/js/listening-test`."""

from dataclasses import dataclass

from sikia.ui.components.html_panel import ResultPanel
from sikia.ui.server.templating import render_macro


@dataclass(frozen=True)
class Invitation:
    url: str
    """The study's `/l/CODE` URL, with the server's path prefix."""


class ListeningTest(ResultPanel):
    """Runs the test of the `Invitation` that a handler returns, and resumes that test after a reload."""

    def __init__(self, **kwargs: object) -> None:
        super().__init__(storage_name="player", **kwargs)

    def render_value(self, value: Invitation) -> str:
        return render_macro("render_listening_test", value.url)
