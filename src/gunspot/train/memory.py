"""How many examples can pass through a tail at once."""

import torch
from torch import Tensor

from gunspot.models.tail import Tail

_CPU_BYTES = 1.5e9


def activation_bytes(tail: Tail, two_inputs: Tensor) -> int:
    """What one more example adds to the tensors kept for the backward pass."""

    def kept(inputs: Tensor) -> int:
        sizes = {}

        def note(tensor: Tensor) -> None:
            sizes[tensor.data_ptr()] = tensor.nbytes
            alive.append(tensor.detach())  # Or a later tensor could take its address.

        alive: list[Tensor] = []
        with torch.autograd.graph.saved_tensors_hooks(note, lambda nothing: nothing):
            tail.eval()(inputs)
        return sum(sizes.values())

    return max(1, kept(two_inputs) - kept(two_inputs[:1]))


def examples_at_once(tail: Tail, two_inputs: Tensor) -> int:
    """A larger batch is passed in parts, and their gradients are added up."""
    budget = _CPU_BYTES
    if two_inputs.is_cuda:
        budget = torch.cuda.get_device_properties(two_inputs.device).total_memory / 4
    # At least 4, so that an even division never leaves batch norm a single example.
    return max(4, int(budget / activation_bytes(tail, two_inputs)))
