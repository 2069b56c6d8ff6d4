"""Shared benchmark code."""
