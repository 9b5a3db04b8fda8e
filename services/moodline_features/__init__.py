"""The features service: measures rhythm, and extracts the input features of emotion models."""
