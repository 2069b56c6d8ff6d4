"""Training of the pronunciation scorer's heads. Run `synthetic_data`, then `train`."""
