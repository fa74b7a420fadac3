"""Reading, writing and caching the files of scorers and encoders."""
