"""The rows that any part of learning may write for people to see: time series and alerts."""
