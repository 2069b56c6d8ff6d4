"""Tabs of the public Gradio app."""
