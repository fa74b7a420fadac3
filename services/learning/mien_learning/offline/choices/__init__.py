"""Trains a choice's policy offline, from its logs."""
