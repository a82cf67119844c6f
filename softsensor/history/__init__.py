"""History files to samples."""

from softsensor.history.reader import History, open_history

__all__ = ["History", "open_history"]
