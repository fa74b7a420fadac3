"""Raises alerts when ratings fall or work is stuck, and reports them by API, metric and webhook."""
