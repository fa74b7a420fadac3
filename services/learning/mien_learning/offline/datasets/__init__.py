"""Builds, masks, splits and stores training datasets from feedback."""
