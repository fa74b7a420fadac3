"""Defines a policy and how to sample from it, which the agent and learning services both need."""
