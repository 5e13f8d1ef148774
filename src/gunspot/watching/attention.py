"""Which parts of a frame get a look: what has changed, and in turn everything else."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from gunspot.media.boxes import Box
from gunspot.watching.config import Polygon

SHRINK = 4
"""Motion is found on a grey copy that is this much smaller."""
SWEEP_SECONDS = 9.0

_CELL = 32
_CHANGE = 14
_SWEPT_CELLS = 20
_GAP = 3
"""Cells between two regions. Across fewer, one window costs less than two with their margins."""

Mask = NDArray[np.bool_]


class Attention:
    def __init__(self, zones: Sequence[Polygon]) -> None:
        self._zones, self._swept = zones, 0
        self._known: NDArray[np.int16] = np.empty((0, 0), np.int16)
        """How each cell looked when it last moved, so that slow changes add up."""

    def windows(self, grey: Image.Image, time: float) -> list[Box]:
        """In the frame's pixels. They may overlap, and reach past its edge."""
        pixels = np.asarray(grey, np.int16)
        if pixels.shape != self._known.shape:
            self._start(grey, time)
            return list(_regions(self._watched))
        moving = _grown(self._changed(pixels)) & self._watched
        windows = list(_regions(moving))
        turn = self._turn(time)
        for number in range(max(self._swept, turn - len(self._tiles)) + 1, turn + 1):
            tile = self._tiles[number % len(self._tiles)]
            if not any(tile.within(window) == tile for window in windows):
                windows.append(tile)
        self._swept = turn
        return windows

    def forget(self) -> None:
        """The next frame is searched whole."""
        self._known = np.empty((0, 0), np.int16)

    def _start(self, grey: Image.Image, time: float) -> None:
        self._known = np.array(grey, np.int16)
        canvas = Image.new("1", grey.size, not self._zones)
        for zone in self._zones:
            ImageDraw.Draw(canvas).polygon([(x * grey.width, y * grey.height) for x, y in zone], 1)
        self._watched = _grown(_by_cell(np.asarray(canvas)))
        rows, columns = (
            np.array_split(np.arange(cells), math.ceil(cells / _SWEPT_CELLS))
            for cells in self._watched.shape
        )
        self._tiles = [
            region
            for down in rows
            for across in columns
            for region in _regions(self._watched[np.ix_(down, across)], across[0], down[0])
        ] or [Box(0, 0, _CELL, _CELL)]
        self._swept = self._turn(time)

    def _turn(self, time: float) -> int:
        """One tile at a time, since a whole frame at once would hold up the other cameras."""
        return math.floor(time * len(self._tiles) / SWEEP_SECONDS)

    def _changed(self, pixels: NDArray[np.int16]) -> Mask:
        change = pixels - self._known
        # A cloud or the camera's own exposure shifts all of it.
        changed = _by_cell(np.abs(change - int(np.median(change[::8, ::8]))) > _CHANGE)
        side = _CELL // SHRINK
        spread = changed.repeat(side, 0).repeat(side, 1)[: len(pixels), : pixels.shape[1]]
        np.copyto(self._known, pixels, where=spread)
        return changed


def _by_cell(marked: Mask) -> Mask:
    for axis in (0, 1):
        starts = np.arange(0, marked.shape[axis], _CELL // SHRINK)
        marked = np.logical_or.reduceat(marked, starts, axis)
    return marked


def _grown(cells: Mask) -> Mask:
    """A dark gun on dark clothes changes little, but the hand beside it does."""
    padded = np.pad(cells, 1)
    rows = padded[:-2] | padded[1:-1] | padded[2:]
    return rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]


def _regions(cells: Mask, left: int = 0, top: int = 0) -> Iterator[Box]:
    """Rectangles around the marked cells, parted wherever an empty lane runs right through."""
    rows, columns = (np.flatnonzero(cells.any(axis)) for axis in (1, 0))
    if not len(rows):
        return
    for axis, used in enumerate((rows, columns)):
        if len(lanes := np.flatnonzero(np.diff(used) > _GAP)):
            cut = int(used[lanes[0]]) + 1
            first, second = np.split(cells, [cut], axis)
            yield from _regions(first, left, top)
            yield from _regions(second, left + cut * axis, top + cut * (1 - axis))
            return
    corners = left + columns[0], top + rows[0], left + columns[-1] + 1, top + rows[-1] + 1
    yield Box(*map(int, corners)).scaled(_CELL, _CELL)
