"""Runs the flow from files to findings: once, on every core, or live."""
