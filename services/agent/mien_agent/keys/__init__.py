"""Creating, listing and revoking keys."""
