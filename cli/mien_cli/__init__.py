"""Implements the `mien` command. This is the only package that composes the services."""
