"""Business rules that several services share."""
