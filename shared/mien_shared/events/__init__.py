"""The contracts between services: the topics, and the events that are published on them."""
