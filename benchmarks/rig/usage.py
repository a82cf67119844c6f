"""The CPU time and peak memory of other processes."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    cpu: float  # seconds, of all threads
    wall: float
    megabytes: float
    output: str = ""


def cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


def peak_megabytes(pid: int) -> float:
    """0 once the process has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def run(command: Sequence[object], cwd: Path | None = None) -> Usage:
    """Memory is polled, as the peak that `wait4` gives is never below the parent's own."""
    with TemporaryFile("w+") as log:
        started, peak = time.monotonic(), 0.0
        process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log, cwd=cwd)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.01)
        wall, (_, status, used) = time.monotonic() - started, ended
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{process.args} ended with status {process.returncode}:\n{output[-3000:]}")
    return Usage(used.ru_utime + used.ru_stime, wall, peak, output)
