"""Scores replies with a trained reward model, on request."""
