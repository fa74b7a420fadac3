"""Decides who is calling and what they may do. Every service reads the same stored keys."""
