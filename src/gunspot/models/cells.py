"""Make a backbone describe each cell of its last map, beside the whole photo.

Pooling drowns a small gun, and hides where the evidence lay. So the cells go around the pooling
as further rows, and take the same way as the pooled row from there on.
"""

import math
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_POOLS = ("SelectAdaptivePool2d", "AdaptiveAvgPool2d", "AdaptiveMaxPool2d")
_PHOTOS = 2


class _PoolAndCells(nn.Module):
    def __init__(self, pool: nn.Module) -> None:
        super().__init__()
        self.pool = pool

    def forward(self, values: Tensor) -> Tensor:
        pooled = self.pool(values)
        rows = torch.cat([pooled.flatten(1)[:, None], values.flatten(2).transpose(1, 2)], 1)
        return rows.reshape(-1, *pooled.shape[1:])


class _OnRows(nn.Module):
    """A 1 x 1 convolution after the pooling, which would read its weights anew for each row."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = conv.weight, conv.bias

    def forward(self, rows: Tensor) -> Tensor:
        return functional.linear(rows.flatten(1), self.weight.flatten(1), self.bias)[
            ..., None, None
        ]


class _ByPhoto(nn.Module):
    """Gathers each photo's `count` rows, and drops the `extra` ones that follow its first."""

    def __init__(self, count: int, width: int, extra: int) -> None:
        super().__init__()
        self._shape, self._extra = (-1, count, width), extra

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows.reshape(self._shape)
        return torch.cat([rows[:, :1], rows[:, 1 + self._extra :]], 1) if self._extra else rows


def expose_cells(module: Any, size: int) -> nn.Module:
    """Change `module` in place. What is returned turns its output into (photos, 1 + cells, width).

    Raises `ValueError` for a network that has no such map.
    """
    extra = 0
    if getattr(module, "global_pool", None) == "token":
        module.global_pool, extra = "", module.num_prefix_tokens - 1
    else:
        names = [name for name, part in module.named_modules() if type(part).__name__ in _POOLS]
        outermost = [name for name in names if name.rpartition(".")[0] not in names]
        if not outermost:
            raise ValueError("it has no global pooling")
        module.set_submodule(outermost[-1], _PoolAndCells(module.get_submodule(outermost[-1])))
    try:
        rows = _first_pass(module, size)
    except (RuntimeError, AssertionError, IndexError) as error:
        raise ValueError(f"its cells cannot go around its pooling: {error}") from error
    width = rows.shape[-1]
    count = rows.numel() // (_PHOTOS * width)
    cells = count - 1 - extra
    if cells < 4 or math.isqrt(cells) ** 2 != cells:
        raise ValueError("its last map is not a square of several cells")
    return _ByPhoto(count, width, extra)


def _first_pass(module: nn.Module, size: int) -> Tensor:
    """The rows of blank photos. The convolutions that such rows go through become `_OnRows`."""
    names = {
        part: name
        for name, part in module.named_modules()
        if type(part) is nn.Conv2d and (part.kernel_size, part.groups) == ((1, 1), 1)
    }

    def replace(conv: nn.Conv2d, inputs: Any, output: Tensor) -> None:
        if len(output) > _PHOTOS and inputs[0].shape[2:] == output.shape[2:] == (1, 1):
            module.set_submodule(names[conv], _OnRows(conv))

    with ExitStack() as hooks, torch.no_grad():
        for conv in names:
            hooks.enter_context(conv.register_forward_hook(replace))
        return module.eval()(torch.zeros(_PHOTOS, 3, size, size))
