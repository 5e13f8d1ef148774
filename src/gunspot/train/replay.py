"""Record a training step once as a CUDA graph, and replay it.

A step is hundreds of small kernels, and launching them from Python takes longer than they run.
"""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

Step = Callable[..., None]
Shapes = tuple[torch.Size, ...]

_PLAIN_CALLS = 2
"""In the first calls libraries choose kernels and reserve memory, which cannot be recorded."""


class Replayed:
    """Calls `step` on tensors. All else that it reads must change only in place."""

    def __init__(self, step: Step, noise: torch.Generator) -> None:
        self._step, self._noise = step, noise
        self._stream = torch.cuda.Stream()
        self._calls: Counter[Shapes] = Counter()
        self._recorded: dict[Shapes, tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}

    def __call__(self, *tensors: Tensor) -> None:
        shapes = tuple(tensor.shape for tensor in tensors)
        self._calls[shapes] += 1
        if self._calls[shapes] <= _PLAIN_CALLS:
            self._call_plainly(tensors)
            return
        if shapes not in self._recorded:
            self._recorded[shapes] = self._record([tensor.clone() for tensor in tensors])
        graph, slots = self._recorded[shapes]
        for slot, tensor in zip(slots, tensors, strict=True):
            slot.copy_(tensor)
        graph.replay()

    def _call_plainly(self, tensors: tuple[Tensor, ...]) -> None:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._step(*tensors)
        torch.cuda.current_stream().wait_stream(self._stream)

    def _record(self, slots: list[Tensor]) -> tuple[torch.cuda.CUDAGraph, list[Tensor]]:
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self._noise)
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            self._step(*slots)
        return graph, slots
