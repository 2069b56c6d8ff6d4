"""What the tabs of one Gradio app share."""

from collections.abc import Callable
from dataclasses import dataclass
from types import MethodType
from typing import Concatenate

from sikia.ui.components.page_state import PageState
from sikia.ui.server.context import AppContext
from sikia.ui.server.jobs import JobManager


@dataclass(frozen=True)
class AppPage:
    context: AppContext
    jobs: JobManager
    state: PageState

    def bind[**Parameters, Result](
        self, handler: Callable[Concatenate[AppPage, Parameters], Result]
    ) -> Callable[Parameters, Result]:
        """Return `handler` with this page as its first argument.

        `functools.partial` would hide the annotations from which Gradio injects `gr.Request` and `gr.EventData`.
        """
        return MethodType(handler, self)
