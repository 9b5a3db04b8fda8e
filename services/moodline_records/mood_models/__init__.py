"""Mood models."""
