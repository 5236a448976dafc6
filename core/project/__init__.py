"""The project folder: saving, history and what colleagues publish."""
