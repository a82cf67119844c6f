"""Runs the chosen parts of a benchmark, and writes a whole run's table into docs/benchmarks.md."""

import argparse
import os
import platform
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "benchmarks.md"
_LIBRARIES = ("numpy", "onnxruntime", "pandas", "pyarrow", "torch")

Part = Callable[[Path, bool], Iterable[Sequence[str]]]  # from an empty folder and --quick to rows


def main(name: str, heading: Sequence[str], parts: Mapping[str, Part]) -> None:
    parser = argparse.ArgumentParser(f"python -m benchmarks.{name}")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; only a whole run is written down")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    options = parser.parse_args()
    for unknown in set(options.parts) - parts.keys():
        parser.error(f"there is no part {unknown!r}. The parts are {', '.join(parts)}")
    busy, started = psutil.cpu_percent(1), time.monotonic()
    lines = [_line(heading), _line(["---"] * len(heading))]
    print(*lines, sep="\n")
    for part in options.parts or parts:
        # Not in /tmp, which many systems keep in memory: a commit would cost nothing there.
        with TemporaryDirectory(prefix="softsensor-bench-", dir="/var/tmp") as folder:
            for row in parts[part](Path(folder), options.quick):
                lines.append(_line(row))
                print(lines[-1], flush=True)
    took = time.monotonic() - started
    note = f"{_machine()}\nThe cores were {busy:.0f} % busy before it, and it took {took:.0f} s."
    print(f"\n{note}")
    if not (options.parts or options.quick):
        before, _, after = PAGE.read_text(encoding="utf-8").split(marker := f"<!-- {name} -->")
        PAGE.write_text("\n".join([before + marker, *lines, "", note, marker + after]), encoding="utf-8")


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    return (
        f"One run on {len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()}), "
        f"with Python {platform.python_version()}, {libraries}."
    )
