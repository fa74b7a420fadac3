"""`mien demo`."""
