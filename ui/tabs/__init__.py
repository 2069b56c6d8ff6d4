"""One module for each Gradio tab. `ui/gradio_apps.py` lists them."""
