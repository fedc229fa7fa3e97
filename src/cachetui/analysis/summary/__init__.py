"""What the turns add up to."""
