"""`mien import`: a file is read once to judge its columns, and again to send its rows."""
