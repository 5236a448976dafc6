"""The commands, one module per menu."""
