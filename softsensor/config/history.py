"""Settings for reading a unit's history files."""

from softsensor.config.section import Duration, Section, TimeText


class HistorySettings(Section):
    start: TimeText | None = None
    """The time of the first row, for files without timestamps."""
    interval: Duration | None = None
    """The time between rows, for files without timestamps."""
