"""Measures how fast Mien is, beside a bare FastAPI route in the same run."""
