"""Participants and care teams."""
