"""What one stage hands to the next. Nothing in it can be changed."""

import msgspec
import numpy as np

from softsensor.domain.samples import Samples

NEVER = -(2**50)  # a time or a step before all others


class Value(msgspec.Struct, frozen=True):
    def __post_init__(self) -> None:
        for field in msgspec.structs.astuple(self):
            if type(field) is np.ndarray:
                field.setflags(write=False)
            elif type(field) is Samples:
                for part in field.tag, field.time, field.value:
                    part.setflags(write=False)
