"""The log: readable on a terminal, one JSON object a line anywhere else."""

import logging
import sys
from typing import Any

import structlog

log = structlog.get_logger()


def configure_logging() -> None:
    terminal = sys.stderr.isatty()
    stamped: list[Any] = [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    rendered: list[Any] = [
        structlog.processors.format_exc_info,  # plain: a rich traceback would show secrets among the locals
        structlog.dev.ConsoleRenderer() if terminal else structlog.processors.JSONRenderer(),
    ]
    structlog.configure(stamped + rendered, logger_factory=structlog.WriteLoggerFactory(sys.stderr))
    libraries = logging.StreamHandler()
    formatter = structlog.stdlib.ProcessorFormatter
    libraries.setFormatter(
        formatter(foreign_pre_chain=stamped, processors=[formatter.remove_processors_meta, *rendered])
    )
    logging.basicConfig(handlers=[libraries], level=logging.WARNING)
