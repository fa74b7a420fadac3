"""The `mien` command: the only package that puts the services together."""
