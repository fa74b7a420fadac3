"""Erasing users and agents. Tombstones, like keys, are read by every service."""
