"""Formatting, plots, LaTeX and HTML templating shared by the evaluation and listening-test reports."""
