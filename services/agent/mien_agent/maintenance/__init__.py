"""Erases users and agents, expires old transcripts, and supplies records to a replay."""
