"""A model that scores a sample of replies."""
