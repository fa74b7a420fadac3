"""Other tools' exports, and datasets. Each record is translated to rows of Mien's own."""
