"""What each control does to each gas, and which way of running is cleanest."""

from softsensor.bundle.responses import load_responses
from softsensor.engine.advice.what_if import what_if

__all__ = ["load_responses", "what_if"]
