"""The online loop, which turns each vote into evidence, style, scorers and policies."""
