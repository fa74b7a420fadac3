"""Picks among an app's candidates, and logs each pick with its probability."""
