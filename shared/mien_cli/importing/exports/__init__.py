"""Other tools' exports. Each of their records is translated to a row of Mien's own."""
