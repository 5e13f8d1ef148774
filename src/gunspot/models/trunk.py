"""Run a frozen trunk on image files: ONNX Runtime on a CPU, PyTorch on a GPU."""

import copy
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from gunspot.media.preprocess import Preprocessing
from gunspot.models.device import compute_device
from gunspot.models.network import Network
from gunspot.runtime.engine import Engine

Run = Callable[[NDArray[np.uint8]], NDArray[Any]]

_started: dict[str, Run] = {}
_starting = threading.Lock()


@dataclass(frozen=True)
class Trunk:
    """All that a worker needs to turn files into activations, with no disk shared."""

    key: str
    preprocessing: Preprocessing
    program: bytes | nn.Module | None
    """An ONNX graph, a module for the GPU, or None where the pixels themselves are wanted."""

    @classmethod
    def of(cls, network: Network) -> "Trunk":
        program: bytes | nn.Module | None = network.trunk
        if network.trunk is not None and compute_device().type == "cpu":
            program = network.trunk_graph
        return cls(network.trunk_key, network.preprocessing, program)


def run_trunk(trunk: Trunk, files: list[bytes], mirrored: bool) -> NDArray[Any]:
    pixels = np.stack([trunk.preprocessing.pixels(file) for file in files])
    if mirrored:
        pixels = np.ascontiguousarray(pixels[:, :, ::-1])
    if trunk.program is None:
        return pixels
    with _starting:
        # A worker keeps its last engine: starting one costs as much as several photos.
        if trunk.key not in _started:
            _started.clear()
            _started[trunk.key] = _start(trunk.program)
        run = _started[trunk.key]
    values = run(pixels)
    if values.ndim == 2:
        return values
    # Maps are hundreds of times larger than pooled features, and lose nothing that matters.
    largest = np.finfo(np.float16).max
    return values.clip(-largest, largest).astype(np.float16)


def stop_engines() -> None:
    with _starting:
        _started.clear()


def _start(program: bytes | nn.Module) -> Run:
    if isinstance(program, bytes):
        engine = Engine(program)
        # Photo by photo is as fast, and no result then depends on which photos were missing.
        return lambda pixels: np.concatenate([engine(photo[None]) for photo in pixels])
    device = compute_device()
    module = copy.deepcopy(program).to(device)

    @torch.inference_mode()
    def run(pixels: NDArray[np.uint8]) -> NDArray[Any]:
        return module(torch.from_numpy(pixels).to(device)).contiguous().cpu().numpy()

    return run
