"""What a cheap camera does to a scene: colour casts, grey nights, blur, sharpening, noise, JPEG."""

import functools
import math

import torch
from torch import Tensor
from torch.nn import functional

from gunspot.train.scenes.dice import Dice

_BLOCK = 8
_REACH = 3
_LUMA_CHROMA = ((0.299, 0.587, 0.114), (-0.169, -0.331, 0.5), (0.5, -0.419, -0.081))


def film(images: Tensor, strength: Tensor, dice: Dice) -> Tensor:
    """(scenes, 3, side, side) from 0 to 1. Where `strength` is 0, only the light changes."""
    count, strength = len(images), strength.view(-1, 1, 1, 1)
    each = (count, 1, 1, 1)
    grey = images.mean(1, keepdim=True)
    images = grey + (images - grey) * dice.between(0.5, 1.5, *each) * dice.chance(0.9, *each)
    cast = (dice.between(-0.3, 0.3, count, 3, 1, 1) * dice.unit(*each) * strength).exp()
    images = (images * cast * dice.factor(0.75, 1.45, *each)).clamp(1e-3, 1)
    images = images ** dice.factor(0.7, 1.45, *each)

    spread = 1.3 * dice.unit(count, 1) ** 1.5 * dice.between(0.6, 1.2, count, 2)
    images = _blur(images, spread * strength.view(-1, 1))
    halo = images - _blur(images, dice.between(0.8, 1.8, count, 1).expand(-1, 2))
    images = images + halo * (1.5 * dice.unit(*each) ** 2 * strength)
    images = images + dice.normal(*images.shape) * (0.03 * dice.unit(*each) ** 2 * strength)
    return _compress(images, 0.01 + 22 * dice.unit(*each) ** 2 * strength).clamp(0, 1)


def _blur(images: Tensor, spread: Tensor) -> Tensor:
    """Gaussian, with each scene's own deviations across and down."""
    count, channels, height, width = images.shape
    steps = torch.arange(-_REACH, _REACH + 1, device=images.device)
    weights = (-(steps**2) / (2 * spread[..., None] ** 2 + 1e-3)).softmax(2)
    across, down = weights.repeat_interleave(channels, 0).unbind(1)
    padded = functional.pad(images, [_REACH] * 4, "replicate").flatten(0, 1)[None]
    padded = functional.conv2d(padded, across[:, None, None, :], groups=count * channels)
    padded = functional.conv2d(padded, down[:, None, :, None], groups=count * channels)
    return padded.reshape(count, channels, height, width)


def _compress(images: Tensor, coarseness: Tensor) -> Tensor:
    cosines, steps, to_luma, to_rgb = _tables(images.device)
    planes = torch.einsum("ij,bjhw->bihw", to_luma, images)
    blocks = planes.unflatten(3, (-1, _BLOCK)).unflatten(2, (-1, _BLOCK)).transpose(3, 4)
    steps = steps * coarseness[..., None, None]
    blocks = cosines.t() @ ((cosines @ blocks @ cosines.t() / steps).round() * steps) @ cosines
    return torch.einsum("ij,bjhw->bihw", to_rgb, blocks.transpose(3, 4).reshape(images.shape))


@functools.cache
def _tables(device: torch.device) -> list[Tensor]:
    index = torch.arange(_BLOCK)
    cosines = torch.cos((2 * index + 1) * index[:, None] * math.pi / (2 * _BLOCK)) / 2
    cosines[0] /= math.sqrt(2)
    steps = (1 + 0.6 * (index + index[:, None])) / 255 * torch.tensor([1, 2, 2]).view(3, 1, 1, 1, 1)
    to_luma = torch.tensor(_LUMA_CHROMA)
    return [table.to(device) for table in (cosines, steps, to_luma, to_luma.inverse())]
