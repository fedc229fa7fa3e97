"""What `check` decides, apart from how it is told."""
