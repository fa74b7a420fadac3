"""The agent service: profiles, keys, decisions and interactions."""
