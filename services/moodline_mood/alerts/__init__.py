"""Raises alerts and delivers them."""
