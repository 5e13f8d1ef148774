"""The windows through which a photo is described.

Keypoints bear only a little stretching. A thumbnail is squashed to a square, which undoes any
resizing, but stretches a copy that was padded or cut to another shape. Two more views undo those.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.dataset.copies.poses import Matrix, warp
from gunspot.dataset.scan import THUMBNAIL_SIDE, Scanned

SIDE = THUMBNAIL_SIDE // 2
"""Of a view, in pixels."""

_BEARABLE_STRETCH = 1.15
_BEARABLE_SHRINK = 0.7  # Of the area.
_FLAT_RANGE = 24  # Grey levels within a line of a plain margin, JPEG ringing included.
_SMALLEST_CONTENT = THUMBNAIL_SIDE // 4


@dataclass(frozen=True)
class View:
    photo: int
    thumbnail: NDArray[np.uint8]
    box: tuple[float, float, float, float]
    """Left, top, width and height in the thumbnail. It may reach past the edges."""

    def to_thumbnail(self, side: int = SIDE) -> Matrix:
        """From the pixel centres of this view, drawn `side` wide, to those of the thumbnail."""
        left, top, width, height = self.box
        x, y = width / side, height / side
        return np.array([[x, 0, left + (x - 1) / 2], [0, y, top + (y - 1) / 2], [0, 0, 1]])

    def pixels(self) -> NDArray[np.float32]:
        window = self.thumbnail
        if self.box != (0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE):
            window = warp(window, self.to_thumbnail(THUMBNAIL_SIDE))
        return cv2.resize(window, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)


def views_of(photo: int, scan: Scanned) -> list[View]:
    """The whole thumbnail and, where they differ from it, the photo without its plain margins
    and the photo in its true proportions."""
    side = THUMBNAIL_SIDE
    boxes: list[tuple[float, float, float, float]] = [(0, 0, side, side)]
    left, top, width, height = _content(scan.thumbnail)
    if _stretched(width / height) or width * height < _BEARABLE_SHRINK * side**2:
        boxes.append((left, top, width, height))
    aspect = scan.size[0] / scan.size[1]
    if _stretched(aspect):
        # Of the thumbnail's area: it loses the ends of the long side and pads the short one.
        wide, high = side / math.sqrt(aspect), side * math.sqrt(aspect)
        boxes.append(((side - wide) / 2, (side - high) / 2, wide, high))
    return [View(photo, scan.thumbnail, box) for box in boxes]


def _content(thumbnail: NDArray[np.uint8]) -> tuple[int, int, int, int]:
    """The box of the largest thing between plain bands: a photo inside its frames, or on a page."""
    left, top, width, height = 0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE
    for inset in (0, 1, 1):  # Past the blurred rim of each frame, to see the next one.
        window = thumbnail[top + inset : top + height - inset, left + inset : left + width - inset]
        y, rows = _longest_busy_run(window)
        x, columns = _longest_busy_run(window[y : y + max(rows, 1)].T)
        if (rows, columns) == window.shape or min(rows, columns) < _SMALLEST_CONTENT:
            break
        left, top, width, height = left + inset + x, top + inset + y, columns, rows
    return left, top, width, height


def _longest_busy_run(lines: NDArray[np.uint8]) -> tuple[int, int]:
    plain = np.flatnonzero(np.ptp(lines, axis=1) <= _FLAT_RANGE)
    fences = [-1, *plain.tolist(), len(lines)]
    before, after = max(pairwise(fences), key=lambda fence: fence[1] - fence[0])
    return before + 1, after - before - 1


def _stretched(aspect: float) -> bool:
    return max(aspect, 1 / aspect) > _BEARABLE_STRETCH
