"""Baselines that the benchmarks compare with."""
