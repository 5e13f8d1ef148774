"""Run one update rule two ways: fused by Numba on a CPU, or on whole tensors on a GPU.

A rule made of tensor operations passes over the weights a dozen times, and on a CPU that memory
traffic costs more than the gradient does. Compiled, it passes once.
"""

import functools
import marshal
import zlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import overload, register_jitable
from numba.np.unsafe.ndarray import to_fixed_tuple

Rule = Callable[..., tuple[Any, Any, Any]]
"""(weight, gradient, first state, second state, *coefficients) -> (weight, first, second)."""
Update = Callable[[Any, Any, Any, Any, Any], None]
"""Applies a rule in place to (trials, values) arrays, with (trials, coefficients)."""


def sqrt(value: Any) -> Any:
    """For use in rules."""
    return torch.sqrt(value)


def maximum(first: Any, second: Any) -> Any:
    """For use in rules."""
    return torch.maximum(first, second)


@overload(sqrt)
def _compiled_sqrt(value):  # type: ignore[no-untyped-def]
    return lambda value: np.sqrt(value)


@overload(maximum)
def _compiled_maximum(first, second):  # type: ignore[no-untyped-def]
    return lambda first, second: first if first > second else second


@functools.cache
def fused_update(rule: Rule, slots: int, count: int) -> Update:
    """For NumPy arrays. `slots` states are kept, and `count` coefficients are passed."""
    register_jitable(error_model="numpy")(rule)
    # Numba keys its disk cache on this file and on the closure, so an edited rule must show there.
    code = rule.__code__
    version = 1 + zlib.crc32(marshal.dumps((code.co_code, code.co_consts, code.co_names), 2))

    @numba.njit(nogil=True, error_model="numpy", cache=True)
    def update(weights: Any, gradients: Any, firsts: Any, seconds: Any, coefficients: Any) -> None:
        assert version
        for trial in range(weights.shape[0]):
            numbers: Any = to_fixed_tuple(coefficients[trial], count)  # type: ignore[call-arg]
            w, g, first, second = weights[trial], gradients[trial], firsts[trial], seconds[trial]
            for i in range(w.size):
                w[i], a, b = rule(w[i], g[i], first[i], second[i], *numbers)
                if slots > 0:
                    first[i] = a
                if slots > 1:
                    second[i] = b

    return update


def tensor_update(rule: Rule, slots: int) -> Update:
    """For tensors on any device."""

    def update(weights: Any, gradients: Any, firsts: Any, seconds: Any, coefficients: Any) -> None:
        results = rule(weights, gradients, firsts, seconds, *coefficients.t().unsqueeze(-1))
        for target, result in zip((weights, firsts, seconds)[: 1 + slots], results, strict=False):
            target.copy_(result)

    return update
