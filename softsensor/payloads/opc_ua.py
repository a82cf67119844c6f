"""The layouts of OPC UA's JSON, in the encodings of 1.04 and 1.05."""

from functools import partial
from typing import Any

from softsensor.payloads.columns import for_each
from softsensor.payloads.paths import Scopes, Shape
from softsensor.payloads.quality import good_in_opc_ua

_STATUS_TYPES = (19, "19", "StatusCode")


def _wrappers(field: dict[str, Any]) -> Scopes:
    """The DataValues and Variants around a value, innermost first. Either may hold the other.

    A bad field may be sent as its StatusCode, in place of the value (Part 14, 5.3.2).
    """
    wrappers: Scopes = ()
    inner: Any = field
    while type(inner) is dict and len(wrappers) < 8:
        wrappers = (inner, *wrappers)
        kind = inner.get("UaType", inner.get("Type"))
        if for_each(_STATUS_TYPES.__contains__, kind) or "Code" in inner or "Symbol" in inner:
            return ({"Value": None}, *wrappers)
        inner = inner.get("Value", inner.get("Body"))
    return wrappers


_fields = partial(
    Shape,
    value=("Value", "Body"),
    quality=("StatusCode", "Status"),
    time=("SourceTimestamp", "ServerTimestamp", "Timestamp"),
    good=good_in_opc_ua,
    wrappers=_wrappers,
)
OPC_UA = [
    _fields("Messages.*.Payload.*"),
    _fields("Payload.*", markers=["Payload", "MessageType"]),  # a keep-alive has no payload
    _fields(markers=["NodeId"], tag=["NodeId"]),  # OPC Publisher's samples, nested or flat
    _fields("*"),
]
