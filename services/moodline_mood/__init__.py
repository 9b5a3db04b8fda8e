"""The mood service: scores calls against their baselines, raises and delivers alerts, and trains mood models."""
