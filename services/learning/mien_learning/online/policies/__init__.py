"""Numbering, publishing and rolling back policy versions."""
