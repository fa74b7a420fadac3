"""Compares Mien's choices with Vowpal Wabbit, on classification sets played as bandits."""
