"""Learns an agent's style traits from ratings, and tests the result against the holdout."""
