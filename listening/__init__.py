"""Subjective listening tests: study definition, stimulus preprocessing, participation and analysis of the ratings."""
