"""Pure checks that decide from a candidate adapter's evidence whether it may be served."""
