"""Serving a study to a listener: eligibility, trial assignment, blinding and answer storage."""
