"""Automatic speech recognition (ASR), and the error rates of a transcript."""
