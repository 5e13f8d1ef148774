"""The gradient of a wide dense layer, kept as its two thin factors.

Written out, that gradient is as large as the weights, and on a CPU writing it to memory and reading
it back costs as much as computing it. So it is multiplied out one block of rows at a time, and
each block is used while it is still in the processor's cache.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

WIDE = 2**18
"""Layers with fewer weights fit in the cache anyway."""
_ROWS = 256
_SCATTER_COST = 16
"""Zeroing a block and scattering rows into it costs as much as this many photos' products."""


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
        errors, inputs = _joined(self._errors, 1), _joined(self._inputs, 0)
        self._errors, self._inputs = [], []
        # Many ReLU units are silent for a whole batch, and their gradient is zero.
        live = np.asarray(errors.numpy().any(axis=1))
        skips = (1 - live.mean()) * len(inputs) > _SCATTER_COST
        for start in range(0, len(errors), _ROWS):
            rows = errors[start : start + _ROWS]
            block = self._block[: len(rows)]
            if skips:
                wanted = torch.from_numpy(live[start : start + _ROWS].nonzero()[0])
                yield block.zero_().index_copy_(0, wanted, rows.index_select(0, wanted) @ inputs)
            else:
                yield torch.mm(rows, inputs, out=block)


def _joined(parts: list[Tensor], axis: int) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, axis)
