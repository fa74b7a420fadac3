"""Rebuilds an agent's projections from the records, beside the live ones, and swaps them in."""
