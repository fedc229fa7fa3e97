"""How a turn is judged: `gathering` works out the `Facts`, and `judge` puts them to the `causes` and `excuses`."""
