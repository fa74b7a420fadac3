"""Starts fine-tuning jobs, sends them to the trainer, and gates and releases their models."""
