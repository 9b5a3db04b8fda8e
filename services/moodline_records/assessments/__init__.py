"""HamD and YMRS assessments."""
