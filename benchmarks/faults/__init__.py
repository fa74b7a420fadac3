"""Injects faults into the real stack, with two replicas of each service under load."""
