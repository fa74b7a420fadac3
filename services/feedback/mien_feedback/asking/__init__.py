"""Decides when an app should ask a user for feedback, and in which form."""
