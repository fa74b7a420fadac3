"""Excludes a rater by removing their votes from every total, and can readmit them."""
