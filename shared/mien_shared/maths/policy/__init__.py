"""A policy and the pure maths of serving it, which the agent and learning services both need."""
