"""Stores the OpenAI-compatible servers that admins have added, and routes requests to them."""
