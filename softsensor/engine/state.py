"""Saving and restoring the engine's parts as MessagePack, which runs no code when it is read."""

import zlib
from typing import Any, ClassVar

import msgspec
import numpy as np

_ARRAY = 1


class Stateful:
    """A part whose `SAVED` attributes are all that a fresh one needs to carry on. Tuples return as lists."""

    SAVED: ClassVar[tuple[str, ...]] = ()

    def dump(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.SAVED}

    def load(self, saved: dict[str, Any]) -> None:
        for name in self.SAVED:
            part = getattr(self, name)
            if isinstance(part, Stateful):
                part.load(saved[name])
            elif isinstance(part, Parts):
                for key in part.keys() & saved[name].keys():
                    part[key].load(saved[name][key])
            else:
                setattr(self, name, saved[name])


class Parts(dict[Any, Any]):
    """Stateful parts by name. The configuration decides which exist; saved ones that do not are dropped."""


def encode(state: Any) -> bytes:
    return msgspec.msgpack.encode(state, enc_hook=_pack)


def decode(data: bytes | memoryview) -> Any:
    return msgspec.msgpack.decode(data, ext_hook=_unpack)


def squeeze(*arrays: np.ndarray) -> bytes:
    """For what is kept long and seldom read."""
    return zlib.compress(encode(arrays), 1)


def unsqueeze(data: bytes) -> list[np.ndarray]:
    return decode(zlib.decompress(data))


def _pack(value: Any) -> Any:
    if isinstance(value, Stateful):
        return value.dump()
    if isinstance(value, np.generic):
        return value.item()
    return msgspec.msgpack.Ext(_ARRAY, encode((value.dtype.str, value.shape, value.tobytes())))


def _unpack(_code: int, data: memoryview) -> np.ndarray:
    dtype, shape, content = msgspec.msgpack.decode(data)
    return np.frombuffer(content, dtype).reshape(shape).copy()
