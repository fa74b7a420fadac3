"""Keeps the log of replies: what was decided for each, and what the app reported about it."""
