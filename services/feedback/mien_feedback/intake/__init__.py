"""Accepts, validates and stores feedback, which comes over HTTP or from the bus."""
