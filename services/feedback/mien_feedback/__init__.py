"""The feedback service: accepts feedback durably, and publishes it for learning."""
