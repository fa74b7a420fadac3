"""Delivers events at least once, through a table in SQLite or through Kafka behind an outbox."""
