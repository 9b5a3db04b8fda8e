"""Measure the accuracy and speed that docs/reference/measurements.md reports."""
