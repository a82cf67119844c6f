"""Errors and notes as a Python caller needs them. The layers below name the commands' options."""

import inspect
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from softsensor.config.history import HistorySettings
from softsensor.domain.errors import UserError, option_of

_ARGUMENTS = {option_of(key): key for key in (*HistorySettings.model_fields, "timezone", "until", "unit")}
_ARGUMENTS["--from"] = "start"
_OPTION = re.compile(rf"(?<!\S)({'|'.join(_ARGUMENTS)})(?![\w-])(:)?")
_REWORDED = {
    r" \((in a configuration: |missing = \[).*?\)": "",
    r"--column NAME=(\w+)": r'columns={"NAME": "\1"}',
    r"--missing none": "missing=[]",
    r"--missing (-?\d\S*?),": r"missing=\1,",
    r"`softsensor train`": "softsensor.fit",
    r"Change the configuration back, or train again": "Leave that setting as it was, or fit again",
    r"the configuration has (?=\S+ = )": "the settings have ",
}


def _in_python(message: str) -> str:
    for pattern, replacement in _REWORDED.items():
        message = re.sub(pattern, replacement, message)
    return _OPTION.sub(lambda found: _ARGUMENTS[found[1]] + (found[2] or "="), message)


@contextmanager
def python_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(_in_python(str(error))) from None


def warn(note: str) -> None:
    """At the caller's own line."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("softsensor.api"):
        level, frame = level + 1, frame.f_back
    warnings.warn(_in_python(note), stacklevel=level)
