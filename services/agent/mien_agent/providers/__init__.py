"""The OpenAI-compatible servers that admins have named, and the choice among them."""
