"""Queues replies for reviewers, and measures how they and the judge agree with other people."""
