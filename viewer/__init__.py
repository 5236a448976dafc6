"""Showing: canvas, overlays, timeline, scores and background jobs. Nothing here edits labels."""
