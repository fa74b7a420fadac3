"""Counts requests for rate limits, in this process's memory or shared through Redis."""
