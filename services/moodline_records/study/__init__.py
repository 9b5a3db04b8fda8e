"""The study overview."""
