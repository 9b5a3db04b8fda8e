"""Sends a cohort through a running platform, as its devices and its clinic would."""
