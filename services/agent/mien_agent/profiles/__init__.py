"""Agents: their owners' settings, and the newest policy that learning has sent for each."""
