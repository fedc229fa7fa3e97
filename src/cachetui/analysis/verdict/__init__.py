"""How a turn is judged."""
