"""Implements `mien demo`, in which an agent learns from a simulated audience."""
