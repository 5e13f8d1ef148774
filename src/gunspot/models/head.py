"""Dense heads for many trials at once, their weights stacked along a first axis."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from gunspot.base.errors import UsageError
from gunspot.models.factors import WIDE, Factors
from gunspot.models.spec import HeadShape

CLASSES = 2
MAX_WEIGHTS = 400_000_000
"""Twice the head of the paper's AlexNet."""


def layer_sizes(features: int, shape: HeadShape) -> list[tuple[int, int]]:
    return list(pairwise([features, *[shape.width] * shape.layers, CLASSES]))


def weight_count(features: int, shape: HeadShape) -> int:
    return sum(inputs * outputs for inputs, outputs in layer_sizes(features, shape))


class Heads(nn.Module):
    """One head per entry of `dropout`. All start from the same weights, as Keras draws them."""

    dropout: Tensor

    def __init__(
        self, features: int, shape: HeadShape, dropout: Sequence[float], seed: int
    ) -> None:
        super().__init__()
        trials = len(dropout)
        weights = weight_count(features, shape)
        if weights > MAX_WEIGHTS:
            raise UsageError(
                f"A head with layers = {shape.layers} and width = {shape.width} has {weights:,} "
                f"weights, over the limit of {MAX_WEIGHTS:,}."
            )
        generator = torch.Generator().manual_seed(seed)
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for inputs, outputs in layer_sizes(features, shape):
            limit = math.sqrt(6 / (inputs + outputs))
            weight = torch.empty(1, outputs, inputs).uniform_(-limit, limit, generator=generator)
            self.weights.append(nn.Parameter(weight.expand(trials, -1, -1).contiguous()))
            self.biases.append(nn.Parameter(torch.zeros(trials, outputs, 1)))
        # A plain list: walking the module's own takes a tenth of a linear head's step.
        self._layers = list(zip(self.weights, self.biases, strict=True))
        self._activation = shape.activation
        self._drops = any(dropout)
        self._factors: dict[Tensor, Factors] = {}
        self.register_buffer("dropout", torch.tensor(dropout).view(-1, 1, 1), persistent=False)

    def silence(self) -> None:
        """Start from no opinion. A short training would never quite forget a random one."""
        nn.init.zeros_(self.weights[-1])

    def with_cells(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """(photos, 1 + cells, features) -> log-odds (trials, photos), (trials, photos, cells)."""
        odds = _odds(self(rows.flatten(0, 1))).view(len(self.dropout), -1, rows.shape[1])
        return odds[:, :, 0], odds[:, :, 1:]

    def factor_gradients(self) -> dict[Tensor, Factors]:
        """From now on, wide layers give their gradients through these, and not in `.grad`."""
        self._factors = {
            weight: Factors(weight)
            for weight in self.weights
            if weight.is_cpu and len(weight) == 1 and weight.numel() >= WIDE
        }
        return self._factors

    def forward(self, features: Tensor, noise: torch.Generator | None = None) -> Tensor:
        """(photos, features) -> logits (trials, 2, photos). Dropout draws on `noise`."""
        # Photos run along the last axis: with few of them, products are fastest this way round.
        values = features.t()
        for index, (weight, bias) in enumerate(self._layers):
            if index > 0:
                values = self._dropped(getattr(functional, self._activation)(values), noise)
            trials, outputs, inputs = weight.shape
            if self.training and weight in self._factors:
                values = self._factors[weight].product(values.view(inputs, -1)) + bias
            elif index == 0:
                # All trials share the batch, so their first layers are a single matrix product.
                values = (weight.view(-1, inputs) @ values).view(trials, outputs, -1) + bias
            else:
                values = torch.baddbmm(bias, weight, values)
        return values

    def _dropped(self, values: Tensor, noise: torch.Generator | None) -> Tensor:
        if not (self.training and self._drops):
            return values
        # One draw for all, so that a trial does not depend on its neighbours.
        draw = torch.rand(values.shape[1:], generator=noise, device=values.device)
        return values * ((draw >= self.dropout) / (1 - self.dropout))


class PeakHeads(nn.Module):
    """A head of the given shape on every cell, softly maximised, plus a linear one on the whole."""

    def __init__(
        self, features: int, shape: HeadShape, dropout: Sequence[float], seed: int
    ) -> None:
        super().__init__()
        self.cell = Heads(features, shape, dropout, seed)
        self.whole = Heads(2 * features, HeadShape(layers=0), dropout, seed)
        self.whole.silence()  # Not the cells' head, which learns far worse from zero.

    @property
    def dropout(self) -> Tensor:
        return self.cell.dropout

    def factor_gradients(self) -> dict[Tensor, Factors]:
        return {}  # With hundreds of cells a photo, the factors would outweigh the gradient.

    def with_cells(
        self, rows: Tensor, noise: torch.Generator | None = None
    ) -> tuple[Tensor, Tensor]:
        """(photos, 1 + cells, features) -> log-odds (trials, photos), (trials, photos, cells)."""
        count = int(rows.shape[1])
        # The first row goes along and is then dropped, which spares a copy of all the others.
        cells = _odds(self.cell(rows.flatten(0, 1), noise)).view(len(self.dropout), -1, count)
        cells = cells[:, :, 1:]
        whole = _odds(self.whole(torch.cat([rows[:, 0], rows.mean(1)], 1)))
        return whole + cells.logsumexp(2) - math.log(count - 1), cells

    def forward(self, rows: Tensor, noise: torch.Generator | None = None) -> Tensor:
        odds = self.with_cells(rows, noise)[0]
        return torch.stack([torch.zeros_like(odds), odds], 1)


def _odds(logits: Tensor) -> Tensor:
    return logits[:, 1] - logits[:, 0]
