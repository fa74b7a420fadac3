"""Stores each agent's profile, which is its owner's settings, and its newest learned policy."""
