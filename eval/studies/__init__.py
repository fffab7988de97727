"""Sweeps, ablations and oracles."""
