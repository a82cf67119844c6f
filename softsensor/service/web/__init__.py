"""The daemon's HTTP side: health checks, the live page and metrics. It works only when asked."""

from softsensor.service.web.server import serving

__all__ = ["serving"]
