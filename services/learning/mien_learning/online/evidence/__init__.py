"""Joins feedback to the interactions that it judges, and computes counts and rewards."""
