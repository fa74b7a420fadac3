"""All that the services know of each other: the topics, and the events on them."""
