"""Text and logos laid over a photo, found by a small fully convolutional network."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.curate.heads import packaged
from gunspot.runtime.engine import Engine

CELL = 16
"""The network scores squares of this many pixels."""

# Steep around zero, so that a mark two or three levels darker than a white backdrop stands out.
_DETAIL = np.arange(256) - 128
_AMPLIFY = np.rint(128 + 127 * _DETAIL / (np.abs(_DETAIL) + 6)).astype(np.uint8)
_ROWS, _COLUMNS = ("top", "", "bottom"), ("left", "", "right")


@dataclass(frozen=True)
class Watermark:
    score: float
    """Log-odds of the most suspect part of the photo."""
    place: str
    """Where that part is, such as "bottom right"."""


def network_input(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Red, green, blue and amplified fine detail, of shape (height, width, 4)."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    detail = cv2.addWeighted(grey, 1, cv2.blur(grey, (7, 7)), -1, 128)
    return np.asarray(cv2.merge([pixels, cv2.LUT(detail, _AMPLIFY)]), np.uint8)


def find_watermark(pixels: NDArray[np.uint8]) -> Watermark:
    planes = np.ascontiguousarray(network_input(pixels).transpose(2, 0, 1))
    cells = _engine()(planes[None])[0]
    row, column = np.unravel_index(cells.argmax(), cells.shape)
    place = f"{_ROWS[3 * row // len(cells)]} {_COLUMNS[3 * column // cells.shape[1]]}"
    return Watermark(pooled_score(cells), place.strip() or "centre")


def pooled_score(cells: NDArray[np.float32]) -> float:
    """A mark spans several cells, while a chance likeness in the scene is often a single one."""
    return float(np.sort(cells, axis=None)[-6:].mean())


@functools.cache
def _engine() -> Engine:
    return Engine(packaged("watermarks.onnx"))
