"""Clients of the ingest and records services."""
