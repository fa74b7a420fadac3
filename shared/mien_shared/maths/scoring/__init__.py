"""The maths of scoring and picking candidates, which the agent and learning services share."""
