"""Whole datasets: evaluation, agreement and reports."""
