"""`mien eval`."""
