"""Which parts of a frame get a look: what has moved, and in turn everything else."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from gunspot.media.boxes import Box
from gunspot.watching.config import Polygon
from gunspot.watching.motion import CELL, Mask, Motion, cells_near

SWEEP_SECONDS = 9.0

_SWEPT_CELLS = 20
_MARGINS, _START = 2, 16
"""What a window costs beyond its own cells: more along each side, and some whatever its size."""


class Attention:
    def __init__(self, zones: Sequence[Polygon]) -> None:
        self._zones, self._swept = zones, 0
        self._motion: Motion | None = None

    def windows(self, grey: Image.Image, time: float, followed: Sequence[Box] = ()) -> list[Box]:
        """In the frame's pixels. They may overlap, and reach past its edge."""
        if self._motion is None or self._motion.size != grey.size:
            self._start(grey, time)
            return _regions(self._watched)
        moving = _regions(self._motion.cells(grey, time, followed) & self._watched)
        due = np.zeros_like(self._watched)
        # One tile at a time, since a whole frame at once would hold up the other cameras.
        turn, tiles = self._turn(time), self._tiles
        for number in range(max(self._swept, turn - len(tiles)) + 1, turn + 1):
            due[tiles[number % len(tiles)]] = True
        self._swept = turn
        for window in moving:
            x1, y1, x2, y2 = (int(side) // CELL for side in window)
            due[y1:y2, x1:x2] = False
        return moving + _regions(due & self._watched)

    def forget(self) -> None:
        """The next frame is searched whole."""
        self._motion = None

    def _start(self, grey: Image.Image, time: float) -> None:
        self._motion = Motion(grey, time)
        canvas = Image.new("1", grey.size, not self._zones)
        for zone in self._zones:
            ImageDraw.Draw(canvas).polygon([(x * grey.width, y * grey.height) for x, y in zone], 1)
        self._watched = cells_near(np.asarray(canvas))
        rows, columns = (
            np.array_split(np.arange(cells), math.ceil(cells / _SWEPT_CELLS))
            for cells in self._watched.shape
        )
        # They overlap, so that a gun on a border has its surroundings in one of them.
        self._tiles = [
            np.s_[max(down[0] - 1, 0) : down[-1] + 1, max(across[0] - 1, 0) : across[-1] + 1]
            for down in rows
            for across in columns
        ]
        self._swept = self._turn(time)

    def _turn(self, time: float) -> int:
        return math.floor(time * len(self._tiles) / SWEEP_SECONDS)


def _regions(cells: Mask) -> list[Box]:
    return list(_rectangles(np.argwhere(cells)[:, ::-1])) if cells.any() else []


def _rectangles(points: NDArray[np.intp]) -> Iterator[Box]:
    """They hold all `points`. One is cut in two wherever the halves cost less to search."""

    def growing_costs(ordered: NDArray[np.intp]) -> NDArray[np.intp]:
        sides = np.maximum.accumulate(ordered) - np.minimum.accumulate(ordered) + 1
        return (sides + _MARGINS).prod(1) + _START

    best, halves = growing_costs(points)[-1], None
    for axis in (0, 1):
        ordered = points[points[:, axis].argsort()]
        cuts = np.flatnonzero(np.diff(ordered[:, axis])) + 1
        costs = growing_costs(ordered)[cuts - 1] + growing_costs(ordered[::-1])[::-1][cuts]
        if len(cuts) and costs.min() < best:
            best, halves = costs.min(), np.split(ordered, [cuts[costs.argmin()]])
    if halves is None:
        yield Box(*points.min(0).tolist(), *(points.max(0) + 1).tolist()).scaled(CELL, CELL)
    for half in halves or ():
        yield from _rectangles(half)
