"""Keeps excerpts of conversations for signals, the judge and reviewers, and queues LLM tasks."""
