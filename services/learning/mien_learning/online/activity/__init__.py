"""What every layer may note for people to see: an agent's pulse, and alerts."""
