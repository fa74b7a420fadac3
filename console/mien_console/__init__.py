"""The web console: static files that call only Mien's public routes."""
