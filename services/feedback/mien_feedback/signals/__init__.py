"""Signals that Mien derives from what a user says next."""
