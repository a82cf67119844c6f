"""A unit's settings with another network or seed."""

from typing import Any

from softsensor.config.unit import UnitSettings
from softsensor.training.networks import NO_NETWORK, check_sizes


def with_network(unit: UnitSettings, network: str, **changes: Any) -> UnitSettings:
    """Sizes and learning rate stay with the network that they were set for."""
    if unit.training.network not in (network, "auto") or network == NO_NETWORK:
        changes |= {"sizes": {}, "learning_rate": None}
    training = unit.training.model_copy(update={"network": network, **changes})
    if network != "auto":
        check_sizes(network, training.sizes)
    return unit.model_copy(update={"training": training})
