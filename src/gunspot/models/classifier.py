"""Trained networks as one model: a screen for every photo, and experts for where it is unsure."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from gunspot.metrics.calibration import Blend
from gunspot.models.network import Network
from gunspot.models.tail import Tail, Weights, to_stored
from gunspot.runtime.explain import MAP_SIDE


class Member(nn.Module):
    """8-bit pixels -> the log-odds of a handgun (photos,), and if it can, a map of its evidence."""

    def __init__(self, network: Network, tail: Tail) -> None:
        super().__init__()
        self.trunk, self.tail, self.has_map = network.trunk, tail.cpu(), network.has_cells
        self.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        features = self.tail.features(pixels if self.trunk is None else self.trunk(pixels))
        if not self.has_map:
            logits = self.tail.heads(features)[0]
            return (logits[1] - logits[0],)
        odds, cells = self.tail.heads.with_cells(features)
        side = math.isqrt(int(cells.shape[2]))
        grid = cells[0].view(-1, 1, side, side)
        grid = functional.interpolate(grid, (MAP_SIDE, MAP_SIDE), mode="bilinear")[:, 0]
        return odds[0], _scaled(grid - grid.mean((1, 2), keepdim=True))

    def weights(self) -> Weights:
        return {name: to_stored(value) for name, value in self.state_dict().items()}


class Screen(nn.Module):
    """Pixels -> calibrated probabilities (photos, 2), the map if any, and the raw log-odds."""

    def __init__(self, member: Member, calibration: Blend) -> None:
        super().__init__()
        self.member, self._calibration = member, calibration

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        odds, *evidence = self.member(pixels)
        return _probabilities(self._calibration([odds])), *evidence, odds


class Experts(nn.Module):
    """Pixels and the screen's outputs -> its first two, replaced for the photos within `margin`."""

    def __init__(self, members: Sequence[Member], blend: Blend, margin: float) -> None:
        super().__init__()
        self.members, self._blend, self.margin = nn.ModuleList(members), blend, margin

    def forward(
        self, pixels: Tensor, probabilities: Tensor, evidence: Tensor, odds: Tensor
    ) -> tuple[Tensor, Tensor]:
        opinions, maps = zip(*(member(pixels) for member in self.members), strict=True)
        unsure = (odds.abs() < self.margin)[:, None]
        return (
            torch.where(unsure, _probabilities(self._blend([odds, *opinions])), probabilities),
            torch.where(unsure[:, None], _scaled(torch.stack(maps).sum(0)), evidence),
        )


def _probabilities(odds: Tensor) -> Tensor:
    # ONNX Runtime's sigmoid is a rough fit far from zero, and its softmax is exact.
    return torch.stack([odds * 0, odds], 1).softmax(1)


def _scaled(evidence: Tensor) -> Tensor:
    return evidence.relu() / evidence.amax((1, 2), keepdim=True).clamp(min=1e-6)
