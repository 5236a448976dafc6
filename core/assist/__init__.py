"""Labelling with less work: clicks, propagation and suggestions."""
