"""Delivery of events, at least once: a table in SQLite, or Kafka behind an outbox."""
