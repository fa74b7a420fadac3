"""Compiles traits into a prompt and sampling settings, by rule sets that admins can reword."""
