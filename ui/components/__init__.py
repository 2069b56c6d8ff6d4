"""Gradio components and event helpers that the tabs share. Their browser halves are in `ui/js/gradio`."""
