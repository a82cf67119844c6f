"""Estimates and forecasts of stack emissions from a plant's process tags."""
