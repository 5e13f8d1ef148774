"""The gradient of a wide depthwise kernel on a small map, which PyTorch is slow at on a CPU.

For 5 x 5 weights on a map of 4 x 4 it takes 40 times as long as this loop, and a tenth of each step
of a detector's training.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numba
import torch
from torch import Tensor, nn
from torch.nn import functional

_SMALLEST_KERNEL = 5
_LARGEST_MAP = 8
"""On larger ones PyTorch, which has all the cores, is about as fast."""


@contextmanager
def quick_depthwise(network: nn.Module) -> Iterator[None]:
    """Inside it, `network` computes the same, and gets those gradients sooner."""
    wide = [module for module in network.modules() if _is_wide_depthwise(module)]
    for conv in wide:
        vars(conv)["forward"] = partial(_forward, conv)
    try:
        yield
    finally:
        for conv in wide:
            del conv.forward


def _is_wide_depthwise(conv: nn.Module) -> bool:
    return (
        type(conv) is nn.Conv2d
        and conv.weight.is_cpu
        and conv.groups == conv.in_channels == conv.out_channels
        and min(conv.kernel_size) >= _SMALLEST_KERNEL
        and (conv.dilation, conv.padding_mode) == ((1, 1), "zeros")
        and not isinstance(conv.padding, str)
    )


def _forward(conv: Any, values: Tensor) -> Tensor:
    if max(values.shape[2:]) > _LARGEST_MAP:
        return nn.Conv2d.forward(conv, values)
    return _Depthwise.apply(values, conv.weight, conv.bias, conv.stride, conv.padding)


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, values: Tensor, weight: Tensor, bias: Tensor | None, *steps: Any
    ) -> Tensor:
        context.save_for_backward(values, weight)
        context.steps = steps
        return functional.conv2d(values, weight, bias, steps[0], steps[1], groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (values, weight), (of_values, _, of_bias, *_) = (
            context.saved_tensors,
            context.needs_input_grad,
        )
        layout = *context.steps, (1, 1), False, (0, 0), len(weight)
        for_values, _, for_bias = torch.ops.aten.convolution_backward(
            gradient, values, weight, [len(weight)], *layout, [of_values, False, of_bias]
        )
        sums = weight.new_zeros(*weight.shape[2:], len(weight))
        maps = (own.detach().permute(0, 2, 3, 1).contiguous().numpy() for own in (values, gradient))
        _add_products(sums.numpy(), *maps, *context.steps)
        return for_values, sums.permute(2, 0, 1)[:, None], for_bias, None, None


@numba.njit(nogil=True, cache=True)
def _add_products(sums: Any, values: Any, gradient: Any, stride: Any, padding: Any) -> None:
    """Channels come last, so the inner loop runs on whole vectors."""
    for photo in range(len(gradient)):
        for row in range(gradient.shape[1]):
            for column in range(gradient.shape[2]):
                top, left = row * stride[0] - padding[0], column * stride[1] - padding[1]
                for i in range(max(0, -top), min(sums.shape[0], values.shape[1] - top)):
                    for j in range(max(0, -left), min(sums.shape[1], values.shape[2] - left)):
                        own, seen = sums[i, j], values[photo, top + i, left + j]
                        for channel in range(len(own)):
                            own[channel] += seen[channel] * gradient[photo, row, column, channel]
