"""Who is calling, and what they may do. Keys are the one collection that every service reads."""
