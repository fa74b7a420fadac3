"""`mien backup` and `mien restore`. They work on the store itself, and not through the API."""
