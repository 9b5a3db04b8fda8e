"""Rules about alerts that the mood and records services share."""
