"""Checks of alert delivery."""
