"""Relates a call to earlier ones: its baseline, its conversation and its kind of request."""
