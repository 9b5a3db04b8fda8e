"""Builds the shipped prosody network, and the emotion model's last layer, from public corpora."""
