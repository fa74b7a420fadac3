"""Fills out personas with a model, and lets owners adopt featured agents or transfer their own."""
