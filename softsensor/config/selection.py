"""Settings for choosing a model's inputs."""

from softsensor.config.section import Section


class SelectionSettings(Section):
    pass
