"""Benchmarks of Mien's speed, learning and fault tolerance. Each runs with `python -m`."""
