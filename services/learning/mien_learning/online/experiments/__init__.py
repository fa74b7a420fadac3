"""Runs live experiments and canaries: splits users, compares the sides, and acts on that."""
