"""Keeps what an agent remembers of each user: a learned taste, and saved preferences."""
