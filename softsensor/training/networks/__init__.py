"""The architectures, by the names that users give them."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from softsensor.config.section import Section
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.training.networks.base import Network, Shape
from softsensor.training.networks.constant import Constant
from softsensor.training.networks.dstn import Dstn
from softsensor.training.networks.itransformer import ITransformer
from softsensor.training.networks.linear import Linear
from softsensor.training.networks.mlp import Mlp
from softsensor.training.networks.msgnet import MsgNet
from softsensor.training.networks.recurrent import BiLstm, Gru, Lstm
from softsensor.training.networks.wiener import Wiener

__all__ = ["NETWORKS", "NO_NETWORK", "Network", "Shape", "build_network", "check_sizes"]

NETWORKS: dict[str, Any] = {
    "linear": Linear,
    "mlp": Mlp,
    "wiener": Wiener,
    "lstm": Lstm,
    "bilstm": BiLstm,
    "gru": Gru,
    "itransformer": ITransformer,
    "msgnet": MsgNet,
    "dstn": Dstn,
}
NO_NETWORK = "none"
_BUILDERS = NETWORKS | {NO_NETWORK: Constant}


def build_network(name: str, shape: Shape, sizes: Mapping[str, Any] | None = None) -> Network:
    checked = check_sizes(name, sizes or {})
    return _BUILDERS[name](shape, checked)


def check_sizes(name: str, sizes: Mapping[str, Any]) -> Section:
    """Refuses an unknown network, and sizes that it does not have."""
    if name not in _BUILDERS:
        hint = did_you_mean(name, NETWORKS) or f" The networks are {', '.join(NETWORKS)}."
        raise UserError(f"There is no network {name!r}.{hint}")
    known = _BUILDERS[name].Sizes.model_fields
    for key in sizes.keys() - known.keys():
        hint = did_you_mean(key, known) or f" Remove it: the sizes are {', '.join(known) or 'fixed'}."
        raise UserError(f"training.sizes: the network {name!r} has no size {key!r}.{hint}")
    try:
        return _BUILDERS[name].Sizes(**sizes)
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f".{key} = {sizes[str(key)]!r}" for key in problem["loc"][:1])
        reason = problem["msg"].removeprefix("Value error, ")
        raise UserError(
            f"training.sizes{where}: {reason}. Change it, or remove it for the default."
        ) from None
