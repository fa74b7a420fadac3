"""Fits each choice's online scorer, and tests whether it should replace the app's fallback."""
