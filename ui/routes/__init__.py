"""HTTP routes outside Gradio and outside /v1."""
