"""Read-only views of learning for people: summaries, charts, status, the audit and alerts."""
