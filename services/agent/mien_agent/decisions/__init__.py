"""Deciding how an agent behaves in its next reply."""
