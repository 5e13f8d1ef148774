"""What a tail is trained to do: its batches, its loss and its score."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from gunspot.models.device import compute_device
from gunspot.models.tail import Tail
from gunspot.train.augment import augment


class Task(Protocol):
    @property
    def size(self) -> int:
        """The number of training examples."""

    def batch(self, indices: Tensor, epoch: int, noise: torch.Generator) -> tuple[Tensor, Tensor]:
        """The tail's inputs for some training examples, and their targets."""

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Summed over the examples: (trials,)."""

    def validate(self, tail: Tail) -> tuple[Tensor, Tensor]:
        """Loss and score on the validation examples: (trials,) each."""


@dataclass(frozen=True)
class Classification:
    """Handgun or not. It never holds the test photos, so no choice can depend on them.

    The two classes weigh the same in loss and score, however unequal their counts.
    """

    train_inputs: NDArray[Any]
    """A row per photo, perhaps followed by as many rows for their mirror images."""
    train_labels: NDArray[np.bool_]
    val_inputs: NDArray[Any]
    val_labels: NDArray[np.bool_]
    augment_pixels: bool = False

    @property
    def size(self) -> int:
        return len(self.train_labels)

    def batch(self, indices: Tensor, epoch: int, noise: torch.Generator) -> tuple[Tensor, Tensor]:
        inputs, labels, _ = self._train
        # Each photo alternates between its views, which covers them sooner than chance does.
        rows = (
            indices if len(inputs) == self.size else indices + self.size * ((indices + epoch) % 2)
        )
        batch = inputs.index_select(0, rows.to(inputs.device)).to(labels.device)
        return augment(batch, noise) if self.augment_pixels else batch, labels[indices]

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return _summed_loss(outputs, targets, self._train[2])

    def validate(self, tail: Tail) -> tuple[Tensor, Tensor]:
        inputs, labels, weights = self._val
        logits = _logits(tail, inputs, labels.device)
        right = ((logits[:, 1] >= logits[:, 0]) == labels.bool()).cpu().double()
        positive = torch.tensor(self.val_labels)
        accuracy = (right[:, positive].mean(1) + right[:, ~positive].mean(1)) / 2
        return _summed_loss(logits, labels, weights) / len(labels), accuracy

    @cached_property
    def _train(self) -> tuple[Tensor, Tensor, Tensor]:
        return _on_device(self.train_inputs, self.train_labels)

    @cached_property
    def _val(self) -> tuple[Tensor, Tensor, Tensor]:
        return _on_device(self.val_inputs, self.val_labels)


def handgun_scores(tail: Tail, inputs: NDArray[Any]) -> NDArray[np.float64]:
    """The probability of a handgun for each row, by a tail of one trial."""
    device = compute_device()
    return (
        _logits(tail.to(device), _as_tensor(inputs), device).softmax(1)[0, 1].cpu().double().numpy()
    )


@torch.no_grad()
def _logits(tail: Tail, inputs: Tensor, device: torch.device) -> Tensor:
    tail.eval()
    chunk = 1024 if tail.stages is None else 16 if device.type == "cpu" else 128
    return torch.cat([tail(part.to(device)) for part in inputs.split(chunk)], dim=2)


def _summed_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    targets = labels.expand(len(logits), -1)
    return functional.cross_entropy(logits, targets, weights, reduction="none").sum(1)


def _on_device(inputs: NDArray[Any], labels: NDArray[np.bool_]) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs, labels and class weights. Inputs stay in main memory if they would crowd the GPU."""
    device = compute_device()
    values = _as_tensor(inputs)
    if device.type == "cuda" and inputs.nbytes < torch.cuda.mem_get_info()[0] / 2:
        values = values.to(device)
    classes = torch.tensor(labels, dtype=torch.int64, device=device)
    return values, classes, len(classes) / (2 * classes.bincount(minlength=2))


def _as_tensor(values: NDArray[Any]) -> Tensor:
    # Ray hands out read-only arrays. Nothing writes to these, so a copy would be waste.
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    return torch.from_numpy(values)
