"""Automatic segmentation; `table` lists the methods."""
