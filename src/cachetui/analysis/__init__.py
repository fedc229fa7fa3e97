"""Replays calls through a model of the cache, and holds the result against the bill."""
