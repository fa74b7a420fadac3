"""Defines each API route as a function that builds a `Call`. Both clients wrap these."""
