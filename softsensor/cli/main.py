"""The `softsensor` program. Commands import what they need when they run, so that help appears at once."""

from collections.abc import Callable

from softsensor.cli.ack import ack
from softsensor.cli.advise import advise
from softsensor.cli.audit import audit
from softsensor.cli.backtest import backtest
from softsensor.cli.backup import backup
from softsensor.cli.check import check
from softsensor.cli.compare import compare
from softsensor.cli.export import export
from softsensor.cli.hurst import hurst
from softsensor.cli.init import init
from softsensor.cli.inspect import inspect
from softsensor.cli.mark import mark
from softsensor.cli.model import model
from softsensor.cli.reference import reference
from softsensor.cli.report import report
from softsensor.cli.run import run
from softsensor.cli.select import select
from softsensor.cli.shell import new_app, run_app
from softsensor.cli.train import train
from softsensor.cli.tune import tune

app = new_app("Estimates and forecasts of stack emissions from a plant's process tags.")
_JOBS: dict[str, tuple[Callable[..., None], ...]] = {
    "Set up": (init, inspect, train, backtest, check),
    "Run": (run, ack, mark, reference, backup),
    "Report": (report, export, audit),
    "Study": (advise, select, compare, tune, hurst),
}
for job, commands in _JOBS.items():
    for command in commands:
        app.command(rich_help_panel=job)(command)
app.add_typer(model, name="model", rich_help_panel="Run")


def main() -> None:
    run_app(app)
