"""Losses in spans that have usage alone and no sure link. Each counts only if it is a habit of the code that called."""
