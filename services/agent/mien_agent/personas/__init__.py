"""Filling out personas, featuring the platform's agents, and changing hands."""
