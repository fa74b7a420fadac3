"""Each route of the API as a function that builds its call. Both clients are made from these."""
