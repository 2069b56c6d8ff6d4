"""Importers that convert external ratings files to `Ratings`. `loader.load_ratings` detects the format.

Every importer converts a `RawTable` to a `LongFormatTable`. `scale_inference.py` then determines the rating scales.
"""
