"""Uploads that the browser still lists after the server has deleted them."""

from pathlib import Path
from typing import Any

import gradio as gr
from gradio.block_function import BlockFunction
from gradio.state_holder import SessionState
from gradio.utils import is_in_or_equal

# No upload has this directory name: Gradio names each directory with a hash.
EXPIRED_DIRECTORY_NAME = "expired"


class UploadBlocks(gr.Blocks):
    """A `gr.Blocks` whose handlers also run when a `gr.File` holds an upload from before a restart.

    Each server process has its own upload directory, and Gradio fails an event with HTTP 500 if any input is a file
    outside it. The handler gets a path that does not exist instead, which `get_uploaded_path` reports.
    """

    async def preprocess_data(
        self, block_fn: BlockFunction, inputs: list[Any], state: SessionState | None, explicit_call: bool = False
    ) -> Any:
        for component, value in zip(block_fn.inputs, inputs, strict=False):
            if isinstance(component, gr.File) and isinstance(value, dict):
                path = Path(str(value.get("path")))
                if not is_in_or_equal(path, component.GRADIO_CACHE):
                    value["path"] = str(Path(component.GRADIO_CACHE, EXPIRED_DIRECTORY_NAME, path.name))
        return await super().preprocess_data(block_fn, inputs, state, explicit_call)
