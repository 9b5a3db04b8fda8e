"""The emotion service: scores each segment's activation and valence, and trains emotion models."""
