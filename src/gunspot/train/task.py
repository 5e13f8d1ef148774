"""What a tail is trained to do: its batches, its loss and its score."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from gunspot.models.device import compute_device
from gunspot.models.spec import HeadShape
from gunspot.models.tail import Tail
from gunspot.train.augment import augment

MakeTail = Callable[[HeadShape, Sequence[float], int], Tail]

_TEMPERATURE = 2.0
_ROWS_TO_STANDARDIZE = 4096
_MAPS_TO_STANDARDIZE = 128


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


@dataclass(frozen=True)
class Distillation(Classification):
    """Half of each target is the label, and half a teacher's softened score."""

    teacher: NDArray[np.float64] = field(kw_only=True)

    def batch(self, indices: Tensor, epoch: int, noise: torch.Generator) -> tuple[Tensor, Tensor]:
        inputs, labels = super().batch(indices, epoch, noise)
        return inputs, torch.stack([labels, (labels + self._softened[indices]) / 2], 1)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        odds, weights = outputs[:, 1] - outputs[:, 0], self._train[2][targets[:, 0].long()]
        wanted = targets[:, 1].expand_as(odds)
        losses = functional.binary_cross_entropy_with_logits(odds, wanted, reduction="none")
        return losses @ weights

    @cached_property
    def _softened(self) -> Tensor:
        odds = torch.tensor(self.teacher, dtype=torch.float32).logit(1e-6)
        return (odds / _TEMPERATURE).sigmoid().to(compute_device())


def handgun_odds(tail: Tail, inputs: NDArray[Any]) -> NDArray[np.float64]:
    """The log-odds of a handgun for each row, by a tail of one trial."""
    device = compute_device()
    logits = _logits(tail.to(device), _as_tensor(inputs), device)[0].cpu().double()
    return (logits[1] - logits[0]).numpy()


def standardized_by(inputs: NDArray[Any], make_tail: MakeTail) -> MakeTail:
    """`make_tail`, with each tail's standardization fitted to an even sample of `inputs`."""
    probe = make_tail(HeadShape(layers=0), [0.0], 0).eval()
    assert probe.standardize
    count = _ROWS_TO_STANDARDIZE if inputs.ndim == 2 else _MAPS_TO_STANDARDIZE
    sample = _as_tensor(inputs[:: math.ceil(len(inputs) / count)])
    with torch.no_grad():
        probe.standardize.fit(torch.cat([probe.features(part) for part in sample.split(16)]))
    fitted = probe.standardize.state_dict()

    def make(shape: HeadShape, dropout: Sequence[float], seed: int) -> Tail:
        tail = make_tail(shape, dropout, seed)
        tail.get_submodule("standardize").load_state_dict(fitted)
        return tail

    return make


@torch.no_grad()
def _logits(tail: Tail, inputs: Tensor, device: torch.device) -> Tensor:
    tail.eval()
    chunk = 1024 if inputs.dim() == 2 else 16 if device.type == "cpu" else 128
    return torch.cat([tail(part.to(device)) for part in inputs.split(chunk)], dim=2)


def _summed_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    targets = labels.expand(len(logits), -1)
    return functional.cross_entropy(logits, targets, weights, reduction="none").sum(1)


def _on_device(inputs: NDArray[Any], labels: NDArray[np.bool_]) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs, labels and class weights."""
    classes = torch.tensor(labels, dtype=torch.int64, device=compute_device())
    return near_device(inputs), classes, len(classes) / (2 * classes.bincount(minlength=2))


def near_device(inputs: NDArray[Any]) -> Tensor:
    """On the GPU if there is one, unless they would crowd it."""
    device = compute_device()
    fits = device.type == "cuda" and inputs.nbytes < torch.cuda.mem_get_info()[0] / 2
    return _as_tensor(inputs).to(device if fits else "cpu")


def _as_tensor(values: NDArray[Any]) -> Tensor:
    # Ray hands out read-only arrays. Nothing writes to these, so a copy would be waste.
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    return torch.from_numpy(values)
