"""Decides how an agent behaves in its next reply: its traits, its prompt and its model."""
