"""Backtests, scores and reports. Nothing here trains."""
