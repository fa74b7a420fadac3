"""Erasure, retention, and lending records to a replay."""
