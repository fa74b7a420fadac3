"""Evaluates and compares policies and rewards from what has been logged."""
