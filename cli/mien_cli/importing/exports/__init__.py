"""Translates other tools' exports, and datasets, into rows in Mien's own format."""
