"""Minimum cuts, and labelling by alpha-expansion."""
