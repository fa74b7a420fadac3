"""Queues fine-tuning jobs, and runs each phase of one in a worker process."""
