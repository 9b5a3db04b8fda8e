"""Emotion models."""
