"""The behavior compiler: traits in, a prompt and sampling settings out, with no model call."""
