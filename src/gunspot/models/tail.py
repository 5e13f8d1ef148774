"""The part of a network that trains: heads, and under a single head perhaps some stages."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from gunspot.models.head import Heads

Weights = dict[str, Tensor]


class Tail(nn.Module):
    def __init__(
        self, heads: Heads, stages: nn.Module | None = None, *, freeze_norm: bool = False
    ) -> None:
        super().__init__()
        self.heads = heads
        self.stages = stages
        self.trials = len(heads.dropout)
        self._frozen = [
            module
            for module in self.modules()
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
            return self.heads(inputs, noise)
        # bfloat16 has the range of float32, so gradients need no scaling and the rules stay exact.
        # Scores are taken in float32, so that they are those of the exported model.
        halved = self.training and inputs.is_cuda and _has_bfloat16()
        with torch.autocast("cuda", torch.bfloat16, enabled=halved, cache_enabled=False):
            return self.heads(self.stages(_stage_input(inputs)), noise).float()

    def weights_of(self, trial: int) -> Weights:
        """A copy of one trial's weights, as they would be in a tail of its own."""
        return {name: to_stored(value) for name, value in self._views(trial).items()}

    def load_weights(self, trial: int, weights: Mapping[str, Tensor]) -> None:
        for name, value in self._views(trial).items():
            value.copy_(weights[name])

    def _views(self, trial: int) -> Weights:
        return {
            name: value[trial : trial + 1] if name.startswith("heads.") else value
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


def _has_bfloat16() -> bool:
    return torch.cuda.is_bf16_supported(including_emulation=False)
