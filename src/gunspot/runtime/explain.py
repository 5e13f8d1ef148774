"""Draw where a model found its evidence."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gunspot.media.images import read_image
from gunspot.media.outputs import output_path, write_jpeg

Evidence = NDArray[np.float32]
"""A square grid over the whole photo, from 0 to 1. It is 1 where it looks most like a handgun."""

_GLOW = (255, 96, 0)
_DIMMED = 0.45
_LONGEST_SIDE = 1024


def focus(evidence: Evidence) -> tuple[float, float]:
    """The strongest spot, as fractions of the photo's width and height."""
    row, column = np.unravel_index(evidence.argmax(), evidence.shape)
    return (int(column) + 0.5) / evidence.shape[1], (int(row) + 0.5) / evidence.shape[0]


def highlight(image: Image.Image, evidence: Evidence) -> Image.Image:
    """The photo, dimmed but for the evidence, which glows."""
    strength = Image.fromarray(np.uint8(255 * evidence.clip(0, 1) ** 2))
    mask = strength.resize(image.size, Image.Resampling.BICUBIC)
    lit = Image.blend(image, Image.new("RGB", image.size, _GLOW), 0.35)
    drawn = Image.composite(lit, image.point(lambda value: value * _DIMMED), mask)
    drawn.info = {}  # The photo's metadata may say where it was taken.
    return drawn


def write_explanation(folder: Path, photo: str, evidence: Evidence) -> Path:
    image = read_image(photo, at_least=_LONGEST_SIDE).image
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    path = output_path(folder, photo, ".jpg")
    write_jpeg(path, highlight(image, evidence))
    return path
