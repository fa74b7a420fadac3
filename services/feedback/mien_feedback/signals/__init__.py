"""Derives implicit feedback about a reply from the message that the user sends next."""
