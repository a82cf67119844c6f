"""Replays of history, synthetic plants and the demo."""
