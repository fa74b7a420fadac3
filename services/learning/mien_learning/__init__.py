"""The learning service: joins feedback to interactions, and turns it into policies."""
