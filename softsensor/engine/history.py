"""What a unit keeps of its past, so that a stretch can be worked out again."""

from enum import IntEnum

import numpy as np

from softsensor.domain.samples import Floats, Ints, Samples
from softsensor.engine.ingest.release import Release
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.spec import UnitSpec


class Kept(IntEnum):
    # Of the targets, of what judges them, and of tags that report on change, before any judgement.
    SAMPLES = 0
    INPUT_MEANS = 1  # step means, stamped at their step's end. A later one replaces an earlier
    OTHER_MEANS = 2


class Recorder:
    def __init__(self, spec: UnitSpec, tags: Tags, inputs: tuple[str, ...]) -> None:
        self._step, self._tags = spec.step, tags
        exact = [name for target in spec.targets.values() for name in target.companions]
        exact += [*spec.targets, *(name for name, tag in spec.tags.items() if tag.on_change)]
        exact += [spec.running_when.tag] if spec.running_when else []
        exact += spec.flows
        self._kinds = dict.fromkeys(inputs, Kept.INPUT_MEANS) | dict.fromkeys(exact, Kept.SAMPLES)
        self._exact = [tags.column[name] for name in exact]
        self._samples: list[Samples] = []
        self._means: list[tuple[Ints, Floats]] = []

    def add_samples(self, release: Release) -> None:
        exact = np.zeros(len(self._tags), bool)
        exact[self._exact] = True
        self._samples.append(release.samples[exact[release.samples.tag]])

    def add_means(self, steps: Ints, table: Floats) -> None:
        self._means.append((steps, table))

    def take(self) -> dict[Kept, Samples]:
        """All since the last call, in the order in which it came."""
        names = tuple(self._tags.names)
        parts = (Samples.from_table(names[: own.shape[1]], at * self._step, own) for at, own in self._means)
        samples, means = Samples.join(names, self._samples), Samples.join(names, parts)
        self._samples, self._means = [], []
        kinds = np.array([self._kinds.get(name, Kept.OTHER_MEANS) for name in names])[means.tag]
        return {Kept.SAMPLES: samples} | {
            kind: means[kinds == kind] for kind in (Kept.INPUT_MEANS, Kept.OTHER_MEANS)
        }
