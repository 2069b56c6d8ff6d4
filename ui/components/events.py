"""Event options, error handling and event payloads for the tabs' handlers."""

import json
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, get_args, get_origin, get_type_hints

import gradio as gr
from pydantic import BaseModel, ValidationError

from sikia.ui.server.jobs import report_error
from sikia.ui.server.templating import render_macro

type Update = dict[str, Any]
"""The result of `gr.update` or `gr.skip`."""

RETRYABLE_EVENT: dict[str, Any] = {
    "queue": False,
    "trigger_mode": "always_last",
    "show_progress": "hidden",
    "api_visibility": "private",
}
"""Listener options that make an event survive a lost connection and a server restart.

Outside the queue, an event is one HTTP request, which `ui/js/gradio/fetch-retry.js` resends until it is answered. The
handler must therefore be idempotent, and should start a job (`ui/server/jobs.py`) for slow work. `gr.Info`,
`gr.Progress` and generators need the queue: attach a handler that uses them without these options.
"""


def show_errors_inline[**Parameters](handler: Callable[Parameters, Any]) -> Callable[Parameters, Any]:
    """Make `handler` show an exception as a message in its first output, and leave its other outputs unchanged.

    The first output must display HTML. A handler with several outputs must be annotated as returning a `tuple`, whose
    length gives the output count. An unexpected exception is logged, and its text is not sent to the browser.
    """
    return_type = get_type_hints(handler)["return"]
    output_count = len(get_args(return_type)) if get_origin(return_type) is tuple else 1

    @wraps(handler)
    def call_handler(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        try:
            return handler(*args, **kwargs)
        except ValidationError as error:
            details = error.errors()[0]
            message = f"Invalid {'.'.join(map(str, details['loc'])) or 'request'}: {details['msg']}."
        except Exception as error:
            message = report_error(error)
        notice = render_macro("render_notice", message)
        return notice if output_count == 1 else (notice, *(gr.skip() for _ in range(output_count - 1)))

    return call_handler


def parse_event[Payload: BaseModel](event: gr.EventData, payload_type: type[Payload]) -> Payload:
    """Validate the data that a component sent with `event`."""
    return payload_type.model_validate(event, from_attributes=True)


def update_in_browser(triggers: Sequence[Any], outputs: Sequence[Any], value: object) -> None:
    """Send `value`, which may be a `gr.update`, to each of `outputs` on each trigger, without a request."""
    gr.on(triggers, None, None, list(outputs), js=f"() => {json.dumps([value] * len(outputs))}")


def clear_outputs(triggers: Sequence[Any], outputs: Sequence[Any]) -> None:
    """Empty `outputs` on each trigger, so that they never show the result of an earlier input."""
    update_in_browser(triggers, outputs, "")
