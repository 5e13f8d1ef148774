"""The part of a network that trains: heads, and under a single head perhaps some stages."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

Weights = dict[str, Tensor]


class Standardize(nn.Module):
    gain: Tensor
    offset: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("gain", torch.ones(width))
        self.register_buffer("offset", torch.zeros(width))

    def fit(self, features: Tensor) -> None:
        deviation, mean = torch.std_mean(features.flatten(0, -2).float(), 0)
        # Halfway to the common deviation, so that a feature that is nearly silent stays quiet.
        self.gain.copy_(2 / (deviation + deviation.mean()).clamp(min=1e-6))
        self.offset.copy_(-mean * self.gain)

    def forward(self, features: Tensor) -> Tensor:
        return torch.addcmul(self.offset, features, self.gain)


class Tail(nn.Module):
    def __init__(
        self,
        heads: Any,
        stages: nn.Module | None = None,
        by_photo: nn.Module | None = None,
        standardize: Standardize | None = None,
        *,
        freeze_norm: bool = False,
    ) -> None:
        """`heads` are `Heads`, `PeakHeads` or a `DenseHead`."""
        super().__init__()
        self.by_photo, self.standardize = by_photo, standardize
        self.heads = heads
        self.stages = stages
        self.trials = len(heads.dropout)
        self._frozen = [
            module
            for module in (() if stages is None else stages.modules())
            if freeze_norm and isinstance(module, nn.modules.batchnorm._BatchNorm)
        ]
        for module in self._frozen:
            module.requires_grad_(False)

    def train(self, mode: bool = True) -> "Tail":
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self

    def forward(self, inputs: Tensor, noise: torch.Generator | None = None) -> Tensor:
        """The trunk's output for some photos -> logits (trials, 2, photos)."""
        if self.stages is None:
            return self.heads(self.features(inputs), noise)
        # Scores are taken in float32, so that they are those of the exported model.
        with half_precision(self.training and inputs.is_cuda):
            return self.heads(self.features(inputs), noise).float()

    def features(self, inputs: Tensor) -> Tensor:
        """What the heads take."""
        values = inputs.float() if self.stages is None else self.stages(_stage_input(inputs))
        for step in (self.by_photo, self.standardize):
            values = values if step is None else step(values)
        return values

    def weights_of(self, trial: int) -> Weights:
        """A copy of one trial's weights, as they would be in a tail of its own."""
        return {name: to_stored(value) for name, value in self._views(trial).items()}

    def load_weights(self, trial: int, weights: Mapping[str, Tensor]) -> None:
        for name, value in self._views(trial).items():
            value.copy_(weights[name])

    def _views(self, trial: int) -> Weights:
        return {
            name: value[trial : trial + 1]
            if self.trials > 1 and name.startswith("heads.")
            else value
            for name, value in self.state_dict().items()
        }


def to_stored(value: Tensor) -> Tensor:
    return value.to("cpu", copy=True, memory_format=torch.contiguous_format)


def _stage_input(inputs: Tensor) -> Tensor:
    if inputs.dtype == torch.uint8:
        return inputs  # Pixels: the stages begin by scaling them.
    if inputs.dim() == 4:
        return inputs.to(torch.float32, memory_format=torch.channels_last)
    return inputs.float()


def half_precision(wanted: bool) -> AbstractContextManager[Any]:
    """bfloat16 has the range of float32, so gradients need no scaling and the rules stay exact."""
    if wanted and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.bfloat16, cache_enabled=False)
    return nullcontext()
