"""Objective evaluation of synthesised speech. The entry point is `pipeline.run_evaluation`."""
