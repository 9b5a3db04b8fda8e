"""Models of the activation and valence of speech. Only `training` imports torch."""

DIMENSIONS = ("activation", "valence")
