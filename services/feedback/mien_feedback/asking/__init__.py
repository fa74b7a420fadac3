"""When an app should ask a user for feedback."""
