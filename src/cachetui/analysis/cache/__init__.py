"""Models of a provider's cache."""
