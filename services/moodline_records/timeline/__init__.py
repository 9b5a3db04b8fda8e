"""A participant's timeline."""
