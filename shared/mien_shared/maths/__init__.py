"""The maths of serving a policy and of scoring candidates. Nothing here does I/O."""
