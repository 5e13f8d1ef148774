"""The gradient of a wide dense layer, kept as its two thin factors.

Written out, that gradient is as large as the weights, and on a CPU writing it to memory and reading
it back costs as much as computing it. So it is multiplied out one block of rows at a time, and
each block is used while it is still in the processor's cache.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

WIDE = 2**18
"""Layers with fewer weights fit in the cache anyway."""
_ROWS = 128


class Factors:
    def __init__(self, weight: Tensor) -> None:
        self._weight = weight.detach()[0]
        self._block = torch.empty_like(self._weight[:_ROWS])
        self._errors: list[Tensor] = []
        self._inputs: list[Tensor] = []

    def product(self, inputs: Tensor) -> Tensor:
        """weight @ (inputs, photos). Its backward pass leaves the factors here."""
        outputs = self._weight @ inputs

        def keep(errors: Tensor) -> None:
            self._errors.append(errors)
            self._inputs.append(inputs.detach().t())

        outputs.requires_grad_().register_hook(keep)
        return outputs

    def blocks(self) -> Iterator[Tensor]:
        """The gradient's rows in order, summed over all backward passes since the last call."""
        errors, inputs = torch.cat(self._errors, 1), torch.cat(self._inputs)
        self._errors, self._inputs = [], []
        # High rates leave most ReLU units silent for a whole batch. Their gradient is zero.
        live = errors.abs().sum(1) != 0
        mostly_silent = 2 * live.sum() < len(live)
        for rows, wanted in zip(errors.split(_ROWS), live.split(_ROWS), strict=True):
            block = self._block[: len(rows)]
            if mostly_silent:
                indices = wanted.nonzero()[:, 0]
                yield block.zero_().index_copy_(0, indices, rows[indices] @ inputs)
            else:
                yield torch.mm(rows, inputs, out=block)
