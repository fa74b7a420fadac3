"""Implements `mien eval`, which evaluates policies and reward models offline."""
