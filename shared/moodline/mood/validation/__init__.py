"""Validates a mood model on participants whom it was not trained on."""
