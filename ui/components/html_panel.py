"""Components that display server-rendered HTML. The browser half is `ui/js/gradio/html-panel.js`."""

import secrets
from typing import Any

from sikia.ui.components.base import ScriptedComponent


class HtmlPanel(ScriptedComponent):
    """Trusted HTML that is replaced as a whole on each update.

    `gr.HTML` patches the existing DOM instead, which empties a custom element without disconnecting it. A click on a
    button with a `data-action` attribute triggers `submit`, with the attribute's JSON as the event data.

    Args:
        is_result: Whether the panel shows the result of a click. A result is rendered again even if its HTML is
            unchanged, and is scrolled into view.
        storage_name: If given, a job or a listening test in the panel is restored after a reload. It must be unique
            on the page.
    """

    def __init__(self, *, is_result: bool = False, storage_name: str = "", **kwargs: Any) -> None:
        self._is_result = is_result
        options: dict[str, object] = {"isResult": is_result, "storageName": storage_name}
        super().__init__(mount_function="mountHtmlPanel", options=options, **kwargs)

    def render_value(self, value: Any) -> str:
        """Render a handler's return value that is not already HTML. Subclasses define which types they accept."""
        raise TypeError(f"The value of an HtmlPanel must be a str, got {type(value).__name__}.")

    def postprocess(self, value: Any) -> Any:
        if not value:
            return ""
        html = value if isinstance(value, str) else self.render_value(value)
        # Gradio ignores an update that equals the current value, so each result has a revision of its own.
        return {"html": html, "revision": secrets.token_hex(4) if self._is_result else None}


class ResultPanel(HtmlPanel):
    """The result of a click, or its error message."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(is_result=True, **kwargs)
