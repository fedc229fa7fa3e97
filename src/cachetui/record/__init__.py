"""Writes the exchange log that `ingest` reads."""
