"""Live experiments and canaries: splitting users, weighing the sides, and acting on that."""
