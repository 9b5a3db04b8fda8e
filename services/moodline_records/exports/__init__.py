"""Research exports."""
