"""The rows of benchmarks/networks.py, which runs apart so that torch stays out of this process."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.rig import usage
from benchmarks.rig.report import ROOT
from benchmarks.speed.row import row


def networks(_: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    command = [sys.executable, "-m", "benchmarks.networks", *(["linear"] if quick else [])]
    for line in usage.run(command, ROOT).output.splitlines():
        if line.startswith("{"):
            result = json.loads(line)
            peer = f"eager torch: {result['eager_ms']:.3g} ms" if "eager_ms" in result else ""
            yield row(result["work"], f"{result['ms']:.3g} ms", peer, result["bar"], result["met"])
