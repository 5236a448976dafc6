"""Icons, style sheet, default keys and the report's template."""
