"""The audit: read-only checks that find what goes wrong without raising an error."""
