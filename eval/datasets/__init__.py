"""Data sets in BOP's format."""
