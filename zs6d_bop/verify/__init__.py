"""Choosing among pose hypotheses, and saying how sure the choice is."""
