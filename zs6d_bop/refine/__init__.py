"""Aligning pose hypotheses with the photo."""
