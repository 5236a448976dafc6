"""Editing: the main window, tools and region panel."""
