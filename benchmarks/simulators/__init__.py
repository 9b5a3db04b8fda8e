"""Simulate cohorts from public speech corpora.

A result on a simulated cohort tests the software. It is not evidence about patients.
"""
