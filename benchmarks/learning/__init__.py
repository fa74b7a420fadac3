"""How fast Mien learns beside three bandit libraries, and how well its harm test works."""
