"""What the services stand on: events, bus, store, limits, auth, and the maths of a policy."""
