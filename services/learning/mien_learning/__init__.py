"""The learning service, which joins feedback to interactions and turns it into policies."""
