"""What both programs do around their commands."""

import os
import sys
from importlib.metadata import version
from io import TextIOWrapper
from typing import Annotated

import typer

from softsensor.domain.errors import UserError

_EXTRAS = {
    **dict.fromkeys(
        ("torch", "onnx", "onnxscript", "sklearn", "optuna", "statsmodels", "threadpoolctl"), "train"
    ),
    "amqtt": "demo",
}


def new_app(summary: str) -> typer.Typer:
    app = typer.Typer(help=summary, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback(invoke_without_command=True)
    def _(show: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
        if show:
            print(f"softsensor {version('softsensor')}")
            raise typer.Exit

    return app


def run_app(app: typer.Typer) -> None:
    """A user's mistake ends in one message and exit status 2."""
    # The matrices are small, so further threads only double the CPU time. numpy reads this at import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows code page has no room for most names
    try:
        return app()
    except UserError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        message = (
            f"This command needs the {extra!r} extra, as {error.name} is not installed. "
            f'In the softsensor folder, run: pip install ".[{extra}]"'
        )
    except ImportError as error:  # some libraries report Ctrl-C during their import in this way
        if not isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise
        sys.exit(130)
    except OSError as error:
        if error.filename is None:
            raise
        message = f"{error.filename}: {error.strerror}. Check the path and its permissions."
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
