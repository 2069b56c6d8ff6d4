"""Restores the selected tab, field values and accordions after a reload.

The state is stored in the browser by `ui/js/gradio/page-state.js`.
"""

import json
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import gradio as gr

REFRESH_INTERVAL_S = 5


class PageState:
    """The tabs of one `gr.Blocks`. Add them with `create_tab`, then call `attach_listeners`."""

    def __init__(self, blocks: gr.Blocks) -> None:
        self._blocks = blocks
        self._tab_container = gr.Tabs()
        self._tabs: list[gr.Tab] = []
        self._fields_by_key: dict[str, Any] = {}
        self._timers_by_tab_id: dict[str, gr.Timer] = {}
        self.loaded = blocks.load(None, js="() => sikia.waitUntilRestored()")
        """Completes once the fields are restored. Attach a handler with `loaded.then`, in place of `Blocks.load`."""

    @contextmanager
    def create_tab(self, title: str) -> Generator[gr.Tab]:
        """Create a tab whose id and URL fragment are `title` in lower case."""
        with self._tab_container, gr.Tab(title, id=title.lower()) as tab:
            self._tabs.append(tab)
            # Gradio runs an event's listeners in order, so this one precedes any that waits for the server.
            tab.select(None, js=f"() => sikia.handleTabSelect({json.dumps(tab.id)})")
            yield tab

    def create_timer(self) -> gr.Timer:
        """Create a timer that ticks every `REFRESH_INTERVAL_S` while the current tab is selected."""
        timer = gr.Timer(REFRESH_INTERVAL_S, active=len(self._tabs) == 1)
        self._timers_by_tab_id[self._current_tab_id] = timer
        return timer

    def create_accordion(self, title: str) -> gr.Accordion:
        """Create an accordion that starts closed, unless it was open before the reload."""
        accordion = gr.Accordion(title, open=False)
        name = json.dumps(quote(title))
        accordion.expand(None, js=f"() => sikia.saveAccordion({name}, true)")
        accordion.collapse(None, js=f"() => sikia.saveAccordion({name}, false)")
        # Restoring never closes the accordion, which the user may have opened while the page was loading.
        restore_js = f"() => (sikia.wasAccordionOpen({name}) ? {json.dumps(gr.update(open=True))} : undefined)"
        self._blocks.load(None, None, accordion, js=restore_js)
        return accordion

    def persist_fields(self, **fields: Any) -> None:
        """Restore the values of `fields`, which belong to the current tab, after a reload.

        Each keyword is a key in the browser's session storage, so renaming one discards the stored value.
        """
        self._fields_by_key |= {f"{self._current_tab_id}.{name}": field for name, field in fields.items()}

    def get_field(self, tab_id: str, name: str) -> Any:
        """Return the field that an earlier tab passed to `persist_fields` as `name`."""
        return self._fields_by_key[f"{tab_id}.{name}"]

    def attach_listeners(self) -> None:
        """Attach the listeners that need every tab and field to exist."""
        for tab_id, timer in self._timers_by_tab_id.items():
            activate_js = _build_update_js("active", f"sikia.isTabSelected({json.dumps(tab_id)})")
            gr.on([tab.select for tab in self._tabs], None, None, timer, js=activate_js)

        keys = json.dumps(list(self._fields_by_key))
        fields = list(self._fields_by_key.values())
        select_tab_js = _build_update_js("selected", f"sikia.getInitialTab({json.dumps([t.id for t in self._tabs])})")
        fields_restored = self._blocks.load(
            None, fields, fields, js=f"(...values) => sikia.restoreFields({keys}, values)"
        )
        tab_selected = fields_restored.then(None, None, self._tab_container, js=select_tab_js)
        tab_selected.then(None, js="() => sikia.finishRestore()")

        save_js = f"(...values) => sikia.saveFields({keys}, values)"
        gr.on([field.change for field in fields], None, fields, js=save_js, trigger_mode="multiple")

    @property
    def _current_tab_id(self) -> str:
        return str(self._tabs[-1].id)


def _build_update_js(property_name: str, js_expression: str) -> str:
    """Build a JavaScript function that returns the equivalent of `gr.update(property_name=js_expression)`."""
    return f"() => ({{ ...{json.dumps(gr.update())}, {property_name}: {js_expression} }})"
