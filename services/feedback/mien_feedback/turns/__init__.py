"""What was said, as far as signals, the judge and reviewers need it."""
