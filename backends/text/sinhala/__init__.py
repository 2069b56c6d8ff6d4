"""Sinhala normalisation and G2P."""
