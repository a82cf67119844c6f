"""Settings for a unit's averages."""

from softsensor.config.section import Section


class AverageSettings(Section):
    pass
