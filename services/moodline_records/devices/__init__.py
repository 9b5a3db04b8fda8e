"""Devices and their enrolment."""
