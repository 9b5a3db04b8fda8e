"""Keys, field encryption and tokens."""
