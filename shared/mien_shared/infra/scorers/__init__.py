"""Reads, writes and caches the files of scorers and sentence encoders."""
