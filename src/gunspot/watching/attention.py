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

_SWEPT_ALONG = 1.0
"""Cells that would be due within this many seconds go with those that are."""
_TILE_CELLS = 20
_OVERLAP = 16
_MARGINS, _START = 2, 16
"""What a window costs beyond its own cells: more along each side, and some whatever its size."""


class Attention:
    def __init__(self, zones: Sequence[Polygon]) -> None:
        self._zones = zones
        self._motion: Motion | None = None
        self.has_more = False
        """The last windows left out some of what has changed."""

    def windows(
        self, grey: Image.Image, time: float, followed: Sequence[Box] = (), most: float = math.inf
    ) -> list[Box]:
        """In the frame's pixels. What exceeds about `most` of them waits for the next call."""
        if self._motion is None or self._motion.size != grey.size:
            self._start(grey, time)
        else:
            self._changed |= self._motion.cells(grey, time, followed) & self._watched
        age = np.where(self._watched, time - self._searched, -1)
        due = (age >= SWEEP_SECONDS - _SWEPT_ALONG) & (age.max() >= SWEEP_SECONDS)
        allowed = self._longest_unseen(self._changed | due, most / CELL**2)
        moving = _regions(self._changed & allowed)
        covered = self._mark(moving, time)
        still = _regions(due & allowed & ~covered)
        self._mark(still, time)
        self.has_more = bool(self._changed.any())
        # They overlap, so that a gun on a border has its surroundings in one of them.
        return moving + [
            Box(max(x1 - _OVERLAP, 0), max(y1 - _OVERLAP, 0), x2 + _OVERLAP, y2 + _OVERLAP)
            for x1, y1, x2, y2 in still
        ]

    def forget(self) -> None:
        """All of the next frame counts as changed."""
        self._motion = None

    def _start(self, grey: Image.Image, time: float) -> None:
        self._motion = Motion(grey, time)
        canvas = Image.new("1", grey.size, not self._zones)
        for zone in self._zones:
            ImageDraw.Draw(canvas).polygon([(x * grey.width, y * grey.height) for x, y in zone], 1)
        self._watched = cells_near(np.asarray(canvas))
        self._changed: Mask = self._watched.copy()
        rows, columns = (
            np.arange(cells) * math.ceil(cells / _TILE_CELLS) // cells
            for cells in self._watched.shape
        )
        self._tiles = rows[:, None] + columns * (rows[-1] + 1)
        self._searched = np.full(self._tiles.shape, time - SWEEP_SECONDS)
        # So the tiles fall due one by one. A whole frame at once would hold up other cameras.
        self._head_start = self._tiles * (SWEEP_SECONDS / (self._tiles.max() + 1))

    def _longest_unseen(self, wanted: Mask, most_cells: float) -> Mask:
        """The tiles that have waited longest, as many as hold `most_cells` of the wanted."""
        if wanted.sum() <= most_cells:
            return wanted
        tiles = self._tiles[wanted][np.argsort(self._searched[wanted], kind="stable")]
        order = tiles[np.sort(np.unique(tiles, return_index=True)[1])]
        fitting = np.bincount(tiles)[order].cumsum() <= most_cells
        return np.isin(self._tiles, order[: max(1, fitting.sum())])

    def _mark(self, windows: Sequence[Box], time: float) -> Mask:
        covered = np.zeros_like(self._watched)
        for window in windows:
            x1, y1, x2, y2 = (int(side) // CELL for side in window)
            covered[y1:y2, x1:x2] = True
        self._searched[covered] = time - self._head_start[covered]
        self._head_start[covered], self._changed[covered] = 0, False
        return covered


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
