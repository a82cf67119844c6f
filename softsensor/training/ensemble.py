"""Networks with their scaling around them, so that a graph takes and gives the plant's own units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from softsensor.domain.samples import Floats
from softsensor.engine.model.input_health import InputProfile
from softsensor.engine.model.trained import TargetProfile
from softsensor.training.networks import Network


class Ensemble(nn.Module):
    """The mean of its members, each of which sees as much of the window as it was built for."""

    def __init__(
        self,
        members: Sequence[Network],
        inputs: InputProfile,
        targets: Sequence[TargetProfile],
        long_lags: Sequence[tuple[int, int]] = (),
    ) -> None:
        """Each of `long_lags` is an input's place and a lag: the members also get it as it was then."""
        super().__init__()
        self.members = nn.ModuleList(members)
        self.networks = list(members)
        self._long_lags, self._steps = long_lags, max(member.shape.lookback for member in members)
        self.lookback = self._steps + max((lag for _, lag in long_lags), default=0)
        self.forecaster = members[0].shape.forecaster
        levels = np.array([(target.mean, target.scale) for target in targets]).T
        tags = np.hstack([np.array([inputs.mean, inputs.scale]), levels][: 1 + self.forecaster])
        self.tag_mean, self.tag_scale = (nn.Buffer(row.clone()) for row in torch.tensor(tags).float())
        self.mean, self.scale = (nn.Buffer(row.clone()) for row in torch.tensor(levels).float())
        self.shift: Tensor = nn.Buffer(torch.zeros(len(targets)))  # the level of the newest training rows

    def seen(self, windows: Tensor) -> Tensor:
        """What the members get."""
        scores = (windows - self.tag_mean) / self.tag_scale
        late = [scores[:, -self._steps - lag : -lag, tag : tag + 1] for tag, lag in self._long_lags]
        return torch.cat([*late, scores[:, -self._steps :]], dim=2) if late else scores

    def prepare(self, windows: Tensor) -> None:
        for member in self.networks:
            member.prepare(self.seen(windows)[:, -member.shape.lookback :])

    def standardised(self, windows: Tensor) -> Tensor:
        scores = self.seen(windows)
        outputs = [member(scores[:, -member.shape.lookback :]) for member in self.networks]
        mean = torch.stack(outputs).mean(dim=0) if len(outputs) > 1 else outputs[0]
        return mean + scores[:, -1:, -self.networks[0].shape.targets :] if self.forecaster else mean

    def forward(self, windows: Tensor) -> Tensor:
        return (self.standardised(windows) + self.shift) * self.scale + self.mean


@dataclass(frozen=True)
class TorchPredictor:
    """A model that is not yet exported, as a `Predictor`."""

    model: Ensemble

    @property
    def lookback(self) -> int:
        return self.model.lookback

    def __call__(self, windows: Floats) -> Floats:
        with torch.no_grad():
            parts: Sequence[torch.Tensor] = torch.from_numpy(windows).float().split(512)
            return torch.cat([self.model(part) for part in parts]).double().numpy()
