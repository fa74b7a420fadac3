"""What learning can tell people: summaries, rewards, and its own status."""
