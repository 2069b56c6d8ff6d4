"""Swahili normalisation, language identification and G2P."""
