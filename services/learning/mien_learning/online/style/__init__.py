"""Learning an agent's traits from ratings, and testing the result against the holdout."""
