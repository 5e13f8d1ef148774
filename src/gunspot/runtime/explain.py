"""Where a model found its evidence: as a point, a box or a picture."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gunspot.media.boxes import Box
from gunspot.media.images import read_image
from gunspot.media.outputs import output_path, write_jpeg
from gunspot.metrics.detection import Boxes

Evidence = NDArray[np.float32]
"""A square grid over the whole photo, from 0 to 1. It is 1 where it looks most like a handgun."""

MAP_SIDE = 32
_STRONG = 0.5
_GLOW = (255, 96, 0)
_DIMMED = 0.6
_LONGEST_SIDE = 1024


def focus(evidence: Evidence) -> tuple[float, float]:
    """The strongest spot, as fractions of the photo's width and height."""
    row, column = np.unravel_index(evidence.argmax(), evidence.shape)
    return (int(column) + 0.5) / evidence.shape[1], (int(row) + 0.5) / evidence.shape[0]


def box_around_focus(evidence: Evidence) -> Box:
    """Around the strong cells that touch the strongest."""
    region, strong = evidence == evidence.max(), evidence >= _STRONG * evidence.max()
    for _ in range(2 * len(evidence)):
        wide = np.pad(region, 1)
        region |= strong & (wide[:-2, 1:-1] | wide[2:, 1:-1] | wide[1:-1, :-2] | wide[1:-1, 2:])
    rows, columns = np.nonzero(region)
    edges = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    return Box(*(edges / len(evidence)).tolist())


def evidence_of_boxes(boxes: Boxes, size: tuple[int, int]) -> Evidence:
    evidence = np.zeros((MAP_SIDE, MAP_SIDE), np.float32)
    for box in boxes[::-1]:
        left, top, right, bottom = box[:4] / np.tile(size, 2) * MAP_SIDE
        own = slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))
        evidence[own] = box[4] / boxes[0, 4]
    return evidence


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
