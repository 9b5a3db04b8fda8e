"""Scores a participant's mood over time, from the emotion of their calls and their ratings."""
