"""Code that the services share: infrastructure, event contracts, and the maths of policies."""
