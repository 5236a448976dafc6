"""Downloading and running networks."""
