"""The `softsensor` program. Commands import what they need when they run, so that help appears at once."""

from importlib import import_module
from importlib.util import find_spec

from softsensor.cli.shell import new_app, run_app

COMMANDS = (
    "init", "inspect", "train", "backtest", "check", "run", "export", "audit",
    "select", "compare", "tune", "hurst",
)  # fmt: skip

app = new_app("Estimates and forecasts of stack emissions from a plant's process tags.")
for name in COMMANDS:
    if find_spec(f"softsensor.cli.{name}"):
        app.command(name)(getattr(import_module(f"softsensor.cli.{name}"), name))


def main() -> None:
    run_app(app)
