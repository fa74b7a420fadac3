"""Excluding a rater, and taking out all that they have done."""
