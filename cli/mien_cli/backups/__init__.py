"""Implements `mien backup` and `mien restore`, which use the store directly and not the API."""
