"""Erases users and agents. Every service reads the same tombstones, as it does keys."""
