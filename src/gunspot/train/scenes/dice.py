"""Random tensors from one generator, on its device."""

import math

import torch
from torch import Tensor


class Dice:
    def __init__(self, generator: torch.Generator) -> None:
        self._from = {"generator": generator, "device": generator.device}

    def unit(self, *shape: int) -> Tensor:
        return torch.rand(shape, **self._from)  # type: ignore[call-overload]

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, **self._from)  # type: ignore[call-overload]

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.unit(*shape) < probability

    def between(self, low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * self.unit(*shape)

    def factor(self, low: float, high: float, *shape: int) -> Tensor:
        """Even on a logarithmic scale."""
        return self.between(math.log(low), math.log(high), *shape).exp()

    def index(self, cumulative: Tensor, *shape: int) -> Tensor:
        """By weights that are summed up to 1."""
        drawn = torch.searchsorted(cumulative, self.unit(*shape), right=True)
        return drawn.clamp(max=len(cumulative) - 1)
