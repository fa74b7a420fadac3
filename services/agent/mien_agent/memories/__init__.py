"""What an agent keeps in mind about each user: their taste, and their standing preferences."""
