"""The Python interface. Like a command, it only translates: the work is done in the layers below."""

from softsensor.api.fitting import fit
from softsensor.api.model import Model, load
from softsensor.api.reading import read_history
from softsensor.api.results import Backtest, Records
from softsensor.api.stream import Stream
from softsensor.api.what_if import WhatIf
from softsensor.domain.errors import UserError

__all__ = ["Backtest", "Model", "Records", "Stream", "UserError", "WhatIf", "fit", "load", "read_history"]
