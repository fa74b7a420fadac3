"""The platform's rules for each archetype."""
