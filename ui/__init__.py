"""User interfaces: the Gradio apps, HTTP routes, CLI and Python API. Domain logic is in `backends` and `listening`."""
