"""The small trained heads that ship with gunspot. docs/audit.md tells how they were made."""

import functools
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load


@functools.cache
def packaged(name: str) -> bytes:
    return files("gunspot.curate").joinpath("weights", name).read_bytes()


def head_scores(name: str, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
    """Log-odds from dense layers with ReLU between them. The last axis of `inputs` is consumed."""
    *hidden, (weight, bias) = _layers(name)
    for hidden_weight, hidden_bias in hidden:
        inputs = np.maximum(inputs @ hidden_weight + hidden_bias, 0)
    return (inputs @ weight + bias)[..., 0]


@functools.cache
def _layers(name: str) -> list[tuple[NDArray[np.float32], NDArray[np.float32]]]:
    stored = load(packaged(f"{name}.safetensors"))
    return [(stored[f"{n}.weight"], stored[f"{n}.bias"]) for n in range(len(stored) // 2)]
