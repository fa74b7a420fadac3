"""What people thought of what: the join of feedback to interactions, and its rewards."""
