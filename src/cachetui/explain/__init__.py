"""Findings in words, which every front end draws."""
