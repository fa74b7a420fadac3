"""Lets a key that may steer an agent chat with it as its owner, without the right to serve it."""
