"""A detector: three scales of a backbone, merged into one map with a box and a score per cell."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gunspot.base.errors import UsageError
from gunspot.models.cut import taps
from gunspot.models.factors import Factors
from gunspot.models.graph import blank_pixels
from gunspot.models.network import Scale, seeded_backbone
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.models.tail import Tail
from gunspot.runtime.pyramid import SCENE_SIDE

STRIDE = 8
_STRIDES = (8, 16, 32)
_USUAL_GUN = 24
_START_ODDS = -4.6
"""One in a hundred. From even odds, the first steps would only learn that most cells are empty."""


def _conv(inputs: int, outputs: int, kernel: int = 1, groups: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _separable(width: int) -> list[nn.Module]:
    return [*_conv(width, width, 3, width), *_conv(width, width)]


class DenseHead(nn.Module):
    """Maps from fine to coarse -> (photos, rows, columns, 5), for `decode`."""

    dropout: Tensor

    def __init__(self, channels: Sequence[int], shape: HeadShape) -> None:
        super().__init__()
        width = shape.width
        self.entries = nn.ModuleList(nn.Sequential(*_conv(c, width)[:2]) for c in channels)
        # Full kernels gather context where they are cheap. The finest map has most of the cells.
        finest = (module for _ in range(shape.layers + 1) for module in _separable(width))
        self.mixers = nn.ModuleList(
            [
                nn.Sequential(*finest),
                *(nn.Sequential(*_conv(width, width, 3)) for _ in channels[1:]),
            ]
        )
        self.out = nn.Conv2d(width, 5, 1)
        nn.init.normal_(self.out.weight, std=0.01)
        nn.init.zeros_(self.out.get_parameter("bias"))
        self.register_buffer("dropout", torch.zeros(1), persistent=False)

    def factor_gradients(self) -> dict[Tensor, Factors]:
        return {}

    def forward(self, maps: Sequence[Tensor], noise: torch.Generator | None = None) -> Tensor:
        merged = None
        for values, entry, mixer in reversed(
            list(zip(maps, self.entries, self.mixers, strict=True))
        ):
            own = entry(values)
            merged = mixer(
                own if merged is None else own + functional.interpolate(merged, None, 2.0)
            )
        return self.out(merged).permute(0, 2, 3, 1)


def decode(raw: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The cells' log-odds, their boxes as x1, y1, x2, y2 in pixels, and their own centres."""
    ones = torch.ones_like(raw[:1, :, :, 0])
    centres = (torch.stack([ones.cumsum(2), ones.cumsum(1)], 3) - 0.5) * STRIDE
    half = raw[..., 3:].clamp(-3, 3).exp() * (_USUAL_GUN / 2)
    middle = centres + raw[..., 1:3] * half
    return raw[..., 0] + _START_ODDS, torch.cat([middle - half, middle + half], 3), centres


class Detector(nn.Module):
    """8-bit pixels -> a box and a score for each cell, and the mean of the coarsest map."""

    def __init__(self, tail: Tail) -> None:
        super().__init__()
        self.tail = tail
        self.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.tail.features(pixels)
        mean = functional.adaptive_avg_pool2d(maps[-1], 1).flatten(1)
        return scored_boxes(self.tail.heads(maps)), mean


def scored_boxes(raw: Tensor) -> Tensor:
    odds, boxes, _ = decode(raw)
    return torch.cat([boxes, odds.sigmoid()[..., None]], 3)


def detector_tail(spec: NetworkSpec, shape: HeadShape, seed: int) -> Tail:
    """All of it trains."""
    backbone = seeded_backbone(spec, seed)
    try:
        stages = nn.Sequential(Scale(backbone), taps(backbone.module, backbone.stages[-3:])).eval()
        with torch.no_grad():
            maps = stages(blank_pixels(SCENE_SIDE))
        if [values.shape[2:] for values in maps] != [(SCENE_SIDE // s,) * 2 for s in _STRIDES]:
            raise ValueError("its last three stages are not at 1/8, 1/16 and 1/32 of the input")
    except (ValueError, RuntimeError, TypeError, AssertionError) as error:
        raise UsageError(
            f"{spec.backbone} cannot carry a detector: {error}. Choose a convolutional backbone."
        ) from error
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        head = DenseHead([values.shape[1] for values in maps], shape)
    tail = Tail(head, stages, freeze_norm=spec.pretrained and not spec.train_batch_norm)
    return tail.to(memory_format=torch.channels_last)


class _LocalExcitation(nn.Module):
    def __init__(self, excitation: Any, block: int) -> None:
        super().__init__()
        self._block = block
        for name, part in excitation.named_children():
            self.add_module(name, part)

    def forward(self: Any, values: Tensor) -> Tensor:
        blocks = functional.avg_pool2d(values, self._block)
        nearby = functional.avg_pool2d(blocks, 3, 1, 1, count_include_pad=False)
        gates = self.gate(self.conv_expand(self.act1(self.conv_reduce(nearby))))
        return values * functional.interpolate(gates, None, float(self._block), "bilinear")


def keep_excitation_local(tail: Tail) -> None:
    """Squeeze-and-excitation averages the whole input, and a frame is far larger than a scene.

    This makes it average about a scene's worth around each place. On a scene it changes nothing.
    """
    sides: dict[str, int] = {}

    def note(name: str, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        sides[name] = inputs[0].shape[2]

    hooks = [
        module.register_forward_pre_hook(partial(note, name))
        for name, module in tail.named_modules()
        if type(module).__name__ == "SqueezeExcite" and hasattr(module, "conv_expand")
    ]
    with torch.no_grad():
        tail.eval()(blank_pixels(SCENE_SIDE))
    for hook in hooks:
        hook.remove()
    for name, side in sides.items():
        tail.set_submodule(name, _LocalExcitation(tail.get_submodule(name), side // 2))
