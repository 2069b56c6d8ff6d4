"""Long-form synthesis of a script, with each line verified by ASR. The entry point is `pipeline.render_script`."""
