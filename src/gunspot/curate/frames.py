"""Thick frames and letterbox bars: plain bands that end in a straight edge.

A catalogue shot has plain bands too, but they end at the outline of the object.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

# As shares of the photo's side.
_THICK = 0.025
_DEEPEST = 0.4
_CORNER = 0.14
# In 8-bit levels, between pixels two apart. JPEG noise beside an edge stays under `_TEXTURE`.
_STEP = 7
_TEXTURE = 20
_SAME_COLOUR = 14


@dataclass(frozen=True)
class _Band:
    depth: float
    straightness: float
    """The share of the side along which the band ends at exactly that depth."""
    colour: NDArray[np.float64]


def framed_share(pixels: NDArray[np.uint8]) -> float:
    """The share of the photo that a thick frame or a pair of bars covers, or 0."""
    sideways = np.asarray(cv2.transpose(pixels), np.uint8)
    top, bottom, left, right = bands = [
        _band(view) for view in (pixels, pixels[::-1], sideways, sideways[::-1])
    ]
    found = [band for band in bands if band]
    surrounded = len(found) == 4 or (len(found) == 3 and _same_colour(found))
    if not (surrounded or _are_bars(top, bottom) or _are_bars(left, right)):
        return 0.0
    depths = [band.depth if band else 0.0 for band in bands]
    return 1 - (1 - depths[0] - depths[1]) * (1 - depths[2] - depths[3])


def _band(view: NDArray[np.uint8]) -> _Band | None:
    """The thick band along the top of `view`, if there is one."""
    height, width = view.shape[:2]
    corner, thick = round(_CORNER * width), round(_THICK * height)
    rows = view[: round(_DEEPEST * height), corner : width - corner]
    if _textured(rows[: thick - 3]).any():  # Most photos end here.
        return None
    plain = int(np.append(_textured(rows), True).argmax())
    rows = rows[: plain + 8]
    change = _difference(rows[2:], rows[:-2])  # change[n] lies across row n + 1.
    edge = (change[3:] > _STEP) & (change[3:] // 2 > change[:-3])
    straightness = edge.mean(axis=1)
    depths = np.arange(len(straightness)) + 4
    ends = np.flatnonzero((straightness > 0.5) & (depths >= thick))
    if not len(ends):
        return None
    # A line and a mat make several edges. Of the clear ones, the innermost counts.
    end = ends[straightness[ends] > straightness[ends].max() - 0.05][-1]
    return _Band(depths[end] / height, straightness[end], rows[1:3].mean(axis=(0, 1)))


def _textured(rows: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (_difference(rows[:, 2:], rows[:, :-2]) > _TEXTURE).mean(axis=1) > 0.1


def _difference(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The largest difference in any channel."""
    channels = np.asarray(cv2.absdiff(first, second), np.uint8)
    return np.maximum(np.maximum(channels[..., 0], channels[..., 1]), channels[..., 2])


def _are_bars(first: _Band | None, second: _Band | None) -> bool:
    """Two sides prove less than four (a pistol's slide is straight too), so more is asked."""
    if not (first and second and _same_colour([first, second])):
        return False
    straight = min(first.straightness, second.straightness) > 0.7
    return straight and abs(first.depth - second.depth) < 0.03


def _same_colour(bands: list[_Band]) -> bool:
    return bool(np.ptp([band.colour for band in bands], axis=0).max() < _SAME_COLOUR)
