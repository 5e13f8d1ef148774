"""Which cells of a camera's picture show something that has not been searched yet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from gunspot.media.boxes import Box

CELL = 32
"""In pixels of the frame."""
SHRINK = 4
"""Motion is found on a grey copy that is this much smaller."""

_CHANGE = 14
_LIGHT = 4
_REACH = 2
"""A dark gun on dark clothes changes little, but the hand beside it does."""
_SECONDS_TO_SETTLE = 3.0
_UNLIKE_ANYTHING = 1000

Mask = NDArray[np.bool_]
Detail = NDArray[np.int16]


class Motion:
    def __init__(self, grey: Image.Image, time: float) -> None:
        self.size = grey.size
        self._known = _detail(grey)
        """How each cell looked when it last changed, so that slow changes add up."""
        self._empty = self._known.copy()
        """How it looked at rest, with no box in it. What a person uncovers is no news."""
        self._changed_at = np.full(cells_near(self._known > 0).shape, time)

    def cells(self, grey: Image.Image, time: float, followed: Sequence[Box]) -> Mask:
        detail = _detail(grey)
        changed = cells_near(_differs(detail, self._known))
        self._changed_at[changed] = time
        _copy_cells(self._known, detail, changed)
        _copy_cells(self._empty, detail, time - self._changed_at >= _SECONDS_TO_SETTLE)
        for box in followed:
            x1, y1, x2, y2 = (max(0, round(side / SHRINK)) for side in box)
            self._empty[y1:y2, x1:x2] = _UNLIKE_ANYTHING
        return changed & cells_near(_differs(detail, self._empty))


def cells_near(marked: Mask) -> Mask:
    """From pixels of the grey copy to cells."""
    marked = _around(marked, _REACH, np.maximum)
    for axis in (0, 1):
        starts = np.arange(0, marked.shape[axis], CELL // SHRINK)
        marked = np.logical_or.reduceat(marked, starts, axis)
    return marked


def _detail(grey: Image.Image) -> Detail:
    """What is left without the light: clouds, soft shadows and the camera's own exposure."""
    return np.asarray(grey, np.int16) - np.asarray(grey.filter(ImageFilter.BoxBlur(_LIGHT)))


def _differs(detail: Detail, before: Detail) -> Mask:
    """A camera trembles, so a pixel may take any value that lay beside it."""
    low, high = (_around(before, 1, extreme) for extreme in (np.minimum, np.maximum))
    return (detail < low - _CHANGE) | (detail > high + _CHANGE)


def _copy_cells(target: Detail, detail: Detail, cells: Mask) -> None:
    pixels = cells.repeat(CELL // SHRINK, 0).repeat(CELL // SHRINK, 1)
    np.copyto(target, detail, where=pixels[: len(detail), : detail.shape[1]])


def _around(values: NDArray[Any], steps: int, extreme: np.ufunc) -> NDArray[Any]:
    """The `extreme` of each value and of those within `steps` of it."""
    for _ in range(steps):
        padded = np.pad(values, 1, "edge")
        rows = extreme(extreme(padded[:-2], padded[1:-1]), padded[2:])
        values = extreme(extreme(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])
    return values
