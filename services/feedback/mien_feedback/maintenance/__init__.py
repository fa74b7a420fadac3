"""Erases users and agents, and supplies feedback records to a replay."""
