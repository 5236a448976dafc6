"""The measures, one per module, and the live scorer."""
