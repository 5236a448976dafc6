"""Canvas tools: each turns mouse gestures into edits."""
