"""Search a picture of any size for guns of any size, with a network that knows one range."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gunspot.media.boxes import Box
from gunspot.metrics.detection import Boxes, overlaps

Run = Callable[[NDArray[np.uint8]], NDArray[Any]]
"""Pixels (images, height, width, 3) -> (images, rows, columns, 5): a box and a score per cell."""
RunAll = Callable[[Sequence[NDArray[np.uint8]]], Iterable[NDArray[Any]]]
"""A `Run` for each of several sizes."""

SCENE_SIDE = 128
"""The network learns on scenes of this side, and sees the whole photo at it too."""
SIDE_MULTIPLE = 64
LONGEST_SIDE = 4096
"""Of the finest level, so a 4K frame keeps every pixel."""
SHORTEST_READ = 2048
"""A larger JPEG is decoded at a half or a quarter of its size, if both sides stay this long."""
LEAST_SCORE = 0.03

_LEVEL_STEP = 3
_SMALLEST_LEVEL = 200
_SMALL_PHOTO_SIDE = 256
_TILE_SIDE = 1152
_TILE_MARGIN = 64
_WINDOW_MARGIN = 16
_LARGEST_GUN = 110
_SMALLEST_COARSE_GUN = 20
_SMALLEST_COARSE_WINDOW = 32 * 24
_OUT_OF_RANGE = 0.5
_MOST_CANDIDATES = 1000
_MOST_BOXES = 100
_COMPARED_AT_ONCE = 16
_SAME_OBJECT = 0.3
_VOTES = 0.5
_A_PART = 0.8


@dataclass(frozen=True)
class _Tile:
    pixels: NDArray[np.uint8]
    """As the network takes them."""
    corner: tuple[int, int]
    own: tuple[tuple[int, int], tuple[int, int]]
    """The rows and columns of pixels for which no other tile speaks."""
    window: Box | None

    def boxes(self, output: NDArray[Any]) -> Boxes:
        stride = self.pixels.shape[1] // output.shape[1]
        rows, columns = (slice(start // stride, math.ceil(end / stride)) for start, end in self.own)
        cells = output[0, rows, columns]
        boxes = cells[cells[..., 4] >= LEAST_SCORE] + np.array([*self.corner * 2, 0], "f")
        if self.window is None:
            return boxes
        # The margin is only context: what is cut off at its edge can look like anything.
        centres = (boxes[:, :2] + boxes[:, 2:4]) / 2
        return boxes[((centres >= self.window[:2]) & (centres <= self.window[2:])).all(1)]


def search(
    run_all: RunAll,
    image: Image.Image,
    least: float = LEAST_SCORE,
    windows: Sequence[Box] | None = None,
) -> Boxes:
    """Boxes in the pixels of `image`, the surest first, down to the first one under `least`.

    With `windows`, in the same pixels, only they are searched.
    """
    sizes, level = _levels(*image.size), image
    tiles: list[tuple[int, _Tile]] = []
    for number, size in enumerate(sizes):
        if size != level.size:
            level = level.resize(size, Image.Resampling.BILINEAR, reducing_gap=1.0)
        if windows is None:
            cut = _tiles(np.asarray(level))
        else:
            own = [window.scaled(*np.divide(size, image.size)) for window in windows]
            cut = _tiles_of_windows(level, _for_large_guns(own) if number else own)
        tiles += [(number, tile) for tile in cut]
    found = [np.empty((0, 5), "f")]
    for (number, tile), output in zip(tiles, run_all([t.pixels for _, t in tiles]), strict=True):
        boxes = tile.boxes(output)
        # Each level is trusted most for the sizes that no other level sees better.
        side = (boxes[:, 2:4] - boxes[:, :2]).max(1)
        too_large = (side > _LARGEST_GUN) & (number < len(sizes) - 1)
        boxes[too_large | ((side < _SMALLEST_COARSE_GUN) & (number > 0)), 4] *= _OUT_OF_RANGE
        boxes[:, :4] *= np.tile(np.divide(image.size, sizes[number]), 2)
        found.append(boxes)
    merged = merge(np.concatenate(found), least)
    merged[:, :4] = merged[:, :4].clip(0, np.tile(image.size, 2))
    return merged[(merged[:, 2:4] > merged[:, :2]).all(1)]


def search_level(run: Run, pixels: NDArray[np.uint8]) -> Boxes:
    """Every cell's box, at the scale of `pixels`. Each cell speaks from one tile only."""
    return np.concatenate([tile.boxes(run(tile.pixels)) for tile in _tiles(pixels)])


def _tiles(
    pixels: NDArray[np.uint8], x: int = 0, y: int = 0, window: Box | None = None
) -> Iterator[_Tile]:
    for top, bottom, own_rows in _spans(pixels.shape[0]):
        for left, right, own_columns in _spans(pixels.shape[1]):
            part = pixels[top:bottom, left:right]
            missing = [(0, -side % SIDE_MULTIPLE) for side in part.shape[:2]]
            padded = np.pad(part, [*missing, (0, 0)], "edge")[None]
            yield _Tile(padded, (x + left, y + top), (own_rows, own_columns), window)


def _for_large_guns(windows: Sequence[Box]) -> list[Box]:
    """A small window holds none, and the centre of one may lie in the gap below its barrel."""
    wide = (box for box in windows if box.area >= _SMALLEST_COARSE_WINDOW)
    return [Box(x1 - 8, y1 - 8, x2 + 8, y2 + 8) for x1, y1, x2, y2 in wide]


def _tiles_of_windows(level: Image.Image, windows: Sequence[Box]) -> Iterator[_Tile]:
    views = [
        (*_view(x1, x2, level.width), *_view(y1, y2, level.height)) for x1, y1, x2, y2 in windows
    ]
    area = sum((right - left) * (bottom - top) for left, right, top, bottom in views)
    if area >= level.width * level.height:
        yield from _tiles(np.asarray(level))
        return
    for window, (left, right, top, bottom) in zip(windows, views, strict=True):
        yield from _tiles(np.asarray(level.crop((left, top, right, bottom))), left, top, window)


def _view(start: float, end: float, length: int) -> tuple[int, int]:
    """A span with its margins, which share what rounding adds. It starts on a cell's edge."""
    start, end = max(0, start - _WINDOW_MARGIN), min(length, end + _WINDOW_MARGIN)
    side = max(1, math.ceil((end - start) / SIDE_MULTIPLE)) * SIDE_MULTIPLE
    first = max(0, round(min((start + end - side) / 2, length - side + 4) / 8) * 8)
    return first, min(length, first + side)


def merge(candidates: Boxes, least: float = LEAST_SCORE) -> Boxes:
    """One box per object: the surest, moved to the mean of those that agree with it."""
    candidates = candidates[np.argsort(-candidates[:, 4], kind="stable")[:_MOST_CANDIDATES]]
    surest = np.array(list(islice(_surest(candidates, least), _MOST_BOXES)), int)
    agrees = overlaps(candidates[surest], candidates)[0] > _VOTES
    agrees[range(len(surest)), surest] = True
    votes = agrees * candidates[:, 4].astype(float) ** 2
    places = votes @ candidates[:, :4] / votes.sum(1, keepdims=True)
    return np.column_stack([places, candidates[surest, 4]])


def _surest(candidates: Boxes, least: float) -> Iterator[int]:
    """Of sorted boxes, those that no surer one accounts for, down to the first under `least`."""
    left = np.flatnonzero(candidates[:, 4] >= LEAST_SCORE)
    while len(left):
        # Several at a time, since a call costs more than its arithmetic.
        first, free = left[:_COMPARED_AT_ONCE], np.ones(len(left), bool)
        joint, inside = overlaps(candidates[first], candidates[left])
        # A finer level also takes the grip or the muzzle of a large gun for a small one.
        apart = (joint <= _SAME_OBJECT) & (inside <= _A_PART)
        for place, index in enumerate(first):
            if free[place]:
                yield index
                if candidates[index, 4] < least:
                    return
                free &= apart[place]
        left = left[len(first) :][free[len(first) :]]


def _levels(width: int, height: int) -> list[tuple[int, int]]:
    longest = max(width, height)
    side: float = min(max(longest, _SMALL_PHOTO_SIDE), LONGEST_SIDE)
    sizes = []
    while side >= _SMALLEST_LEVEL:
        sizes.append(
            (max(1, round(width * side / longest)), max(1, round(height * side / longest)))
        )
        side /= _LEVEL_STEP
    return [*sizes, (SCENE_SIDE, SCENE_SIDE)]


def _spans(length: int) -> Iterator[tuple[int, int, tuple[int, int]]]:
    """Along one axis: each tile's start and end, and within it, the span that is its own."""
    count = math.ceil(length / _TILE_SIDE)
    step = math.ceil(length / count / SIDE_MULTIPLE) * SIDE_MULTIPLE
    for own in range(0, length, step):
        start, own_end = max(0, own - _TILE_MARGIN), min(length, own + step)
        yield start, min(length, own_end + _TILE_MARGIN), (own - start, own_end - start)
