"""Assessment imports."""
