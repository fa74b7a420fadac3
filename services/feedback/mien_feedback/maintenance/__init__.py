"""Erasure, and lending records to a replay."""
