"""Changes what is already stored, by erasing data, excluding raters and replaying history."""
