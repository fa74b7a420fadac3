"""Taking feedback in, over HTTP and from the bus."""
