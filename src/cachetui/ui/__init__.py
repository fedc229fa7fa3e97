"""The terminal UI. One pane, one file."""
