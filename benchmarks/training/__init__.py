"""Measures what Mien's job machinery costs, beside the same TRL run by hand."""
