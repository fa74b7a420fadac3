"""Holds the bounds that the platform sets on the traits of every agent of an archetype."""
