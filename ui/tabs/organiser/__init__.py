"""Tabs of the organiser's Gradio app."""
