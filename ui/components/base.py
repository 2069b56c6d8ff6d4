"""Base classes for subclasses of Gradio components."""

import json
from abc import ABCMeta
from typing import Any

import gradio as gr
from gradio.component_meta import ComponentMeta, updateable


class StublessComponentMeta(ComponentMeta):
    """Gradio's component metaclass without its stub generation.

    `ComponentMeta` writes a `.pyi` file beside the source of every subclass at import time. That file would modify the
    installed package, and would hide the module's own annotations from mypy. A class with this metaclass inherits its
    events, and cannot declare `EVENTS`.
    """

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        if "__init__" in namespace:
            # `updateable` records the constructor arguments, from which Gradio rebuilds a component on `gr.update`.
            namespace["__init__"] = updateable(namespace["__init__"])  # type: ignore[no-untyped-call]
        return ABCMeta.__new__(cls, name, bases, namespace)


class ScriptedComponent(gr.HTML, metaclass=StublessComponentMeta):
    """A `gr.HTML` whose content is rendered by a JavaScript function.

    Args:
        mount_function: A method of the browser's `sikia` namespace (`ui/js/gradio/globals.js`). It is called once, with
            an object of Gradio's `element`, `props`, `watch` and `trigger`, and with `options`.
        options: JSON values. They are not passed as props, which `gr.skip()` erases until the component is mounted.
    """

    def __init__(self, *, mount_function: str, options: dict[str, object], **kwargs: Any) -> None:
        super().__init__(
            html_template="",
            js_on_load=f"sikia.{mount_function}({{ element, props, watch, trigger }}, {json.dumps(options)})",
            apply_default_css=False,
            elem_classes=["html-panel"],
            **kwargs,
        )
