"""Tells systemd how the daemon is doing. Without NOTIFY_SOCKET nothing is sent."""

import os
import socket
from time import monotonic

from softsensor.service.logs import log


def notify(*lines: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as channel:
            channel.sendto("\n".join(lines).encode(), "\0" + address[1:] if address[0] == "@" else address)
    except OSError as error:
        log.warning("systemd cannot be notified", error=str(error))


class Watchdog:
    """Fed from the loop that runs the engines, so a stuck engine or disk starves it."""

    def __init__(self) -> None:
        self._every = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 3
        self._due = 0.0

    def feed(self) -> None:
        if self._every and monotonic() >= self._due:
            self._due = monotonic() + self._every
            notify("WATCHDOG=1")
