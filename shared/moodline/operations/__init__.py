"""Backup, restore, erasure, key rotation and health checks."""
