"""Estimates and forecasts of stack emissions from a plant's process tags.

history = softsensor.read_history("export.csv")
model = softsensor.fit(history, target="NOx", step="1m", delay="2m")
model.save("bundles/line1")
estimates = softsensor.load("bundles/line1").predict(history)
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from softsensor.api import Backtest, Model, Records, Stream, UserError, WhatIf, fit, load, read_history

__all__ = ["Backtest", "Model", "Records", "Stream", "UserError", "WhatIf", "fit", "load", "read_history"]

# ONNX Runtime reports to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        """The interface is imported at its first use, as the daemon and `--help` do without pandas."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("softsensor.api"), name)

    def __dir__() -> list[str]:
        return __all__
