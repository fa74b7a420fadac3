"""Changing what is already stored: erasing data, excluding raters, and replaying history."""
