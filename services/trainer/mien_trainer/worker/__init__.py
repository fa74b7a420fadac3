"""Runs the phases of a job in a process of their own. No other part of Mien imports torch."""
