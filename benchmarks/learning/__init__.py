"""Measures how fast Mien learns beside three other bandits, and how well its harm test works."""
