"""The rows of benchmarks/networks.py, which runs apart so that torch stays out of this process."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.rig import usage
from benchmarks.rig.report import ROOT
from benchmarks.speed.row import row

_SHOWN = ["mlp", "itransformer", "msgnet", "dstn"]


def networks(_: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    command = [sys.executable, "-m", "benchmarks.networks", *(["linear"] if quick else _SHOWN)]
    for line in usage.run(command, ROOT).output.splitlines():
        if line.startswith("{"):
            result = json.loads(line)
            ours, peer = result["ms"], result["eager_ms"]
            yield row(result["work"], f"{ours:.2f} ms", f"eager torch: {peer:.2f} ms", ours / peer)
