"""Benchmarks of the pronunciation scorer. `accuracy` runs all of them."""
