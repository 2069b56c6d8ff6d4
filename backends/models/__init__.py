"""Model downloads, the on-disk conversion cache and in-process model loading."""
