"""Removes erased users and agents from evidence, policies, datasets and models."""
