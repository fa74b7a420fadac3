"""Implements `mien import`.

It reads a file twice: to infer what its columns mean, and then to send its rows.
"""
