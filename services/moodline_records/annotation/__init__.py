"""Clip annotation."""
