"""Numbers, publishes and rolls back the versions of each agent's policy."""
