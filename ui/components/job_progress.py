"""The progress bar of a background job. The browser half is `ui/js/gradio/job-progress.js`."""

import gradio as gr

from sikia.ui.components.html_panel import HtmlPanel
from sikia.ui.server.jobs import JobHandle
from sikia.ui.server.templating import render_macro


class JobSuccessData(gr.EventData):
    """The data of `JobProgress.end`."""

    job_id: str


class JobProgress(HtmlPanel):
    """Polls the job whose `JobHandle` a handler returns, and shows its progress or its error.

    The `end` event is triggered when the job succeeds. With a `storage_name`, the job is polled again after a reload,
    which triggers `end` again. A handler that must run only once replaces this component's value, with a message or "".
    """

    def __init__(self, *, storage_name: str = "", is_result: bool = True, **kwargs: object) -> None:
        super().__init__(is_result=is_result, storage_name=storage_name, **kwargs)

    def render_value(self, value: JobHandle) -> str:
        return render_macro("render_job", value)
