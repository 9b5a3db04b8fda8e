"""Encrypted backups, and restoring them. docs/reference/backup-format.md gives the format."""
