"""Cut an image into the pieces that scenes are made of: squares with a matte and their guns."""

import math
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import partial

import cv2
import numpy as np
from PIL import Image

from gunspot.dataset.photos import Photo
from gunspot.media.boxes import WHOLE_IMAGE, Box
from gunspot.runtime.pyramid import Run, search, search_level
from gunspot.train.scenes.cutouts import SIDE, Array, in_drawn_hand, matte, outline

MOST_GUNS = 6
LEVELS = ((0, 0, 256), (256, 0, 128), (256, 128, 64), (256, 192, 32), (256, 224, 16))
"""Left, top and side of each size of a piece. Shrinking from the nearest one leaves no jaggies."""
SHEET = (384, 256)

_CLOSE_UP = 0.3
_LARGE_PHOTO = 1.5 * SIDE
_SMALLEST_GUN = 10
_LARGEST_CROPPED_GUN = 64
_CROPS = 2
_WORTH_UNLEARNING = 0.3


class Kind(IntEnum):
    EMPTY = 0
    """No gun."""
    HELD = 1
    """A gun that is a small part of its photo, and so mostly in a hand."""
    CLOSE_UP = 2
    HELD_CUT_OUT = 3
    CLOSE_UP_CUT_OUT = 4
    DRAWN_ARMED = 5
    DRAWN_UNARMED = 6
    FRAME = 7
    """A part of a camera's frame, with a gun."""
    EMPTY_FRAME = 8
    FALSE_ALARM = 9
    """A part of a frame, around a false box of an earlier detector. A gun may lie beside it."""


Piece = tuple[Kind, Array, list[Array]]


def pieces_of(image: Image.Image, photo: Photo) -> Iterator[Piece]:
    random = np.random.default_rng(int(photo.digest[:16], 16))
    for window in _windows(image.size, photo, random):
        if not (crop := _crop(image, photo.boxes, window)):
            continue
        pixels, boxes = crop
        if photo.frame:
            yield Kind.FRAME if boxes else Kind.EMPTY_FRAME, _sheet(pixels), _outlines(boxes)
        elif not boxes:
            yield Kind.EMPTY, _sheet(pixels), []
        else:
            close = max(box.area for box in boxes) > _CLOSE_UP
            yield Kind.CLOSE_UP if close else Kind.HELD, _sheet(pixels), _outlines(boxes)
            if window == WHOLE_IMAGE:
                yield from _cut_out(pixels, boxes, close, random)


def lure_in(piece: Piece, earlier: Run | None) -> Array:
    """The surest box in a piece with no gun, and its score."""
    kind, sheet, _ = piece
    found = [np.zeros((1, 5))]
    if earlier and kind in (Kind.EMPTY, Kind.EMPTY_FRAME):
        for left, top, side in LEVELS[:2]:
            boxes = search_level(earlier, sheet[top : top + side, left : left + side, :3])
            found.append(boxes / [side, side, side, side, 1])
    every = np.concatenate(found)
    return every[every[:, 4].argmax()].clip(0, 1).astype(np.float32)


def false_alarms(image: Image.Image, photo: Photo, earlier: Run) -> Iterator[tuple[Piece, Array]]:
    """A crop at random would seldom hold the one spot of a frame that looks like a gun."""
    found = search(partial(map, earlier), image, _WORTH_UNLEARNING) / [*image.size * 2, 1]
    false = [
        (box, score)
        for box, score in ((Box(*row[:4]), row[4]) for row in found.tolist())
        if score >= _WORTH_UNLEARNING and not any(box.within(gun).area for gun in photo.boxes)
    ]
    for box, score in false[:_CROPS]:
        window = _around(box, _side_for(box, image.size), image.size)
        if crop := _crop(image, photo.boxes, window):
            lure = np.array([*_seen_through(window, box), score], np.float32).clip(0, 1)
            yield (Kind.FALSE_ALARM, _sheet(crop[0]), _outlines(crop[1])), lure


def _crop(image: Image.Image, guns: Sequence[Box], window: Box) -> tuple[Array, list[Box]] | None:
    """The pixels and the guns in `window`, unless there are too many of those."""
    boxes = [_seen_through(window, box) for box in guns]
    boxes = [box for box in boxes if box.within(WHOLE_IMAGE).area]
    if len(boxes) > MOST_GUNS:
        return None
    region = window.scaled(*image.size)
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, region)), boxes


def _outlines(boxes: Sequence[Box], subject: Array | None = None) -> list[Array]:
    return [points for box in boxes if (points := outline(box, subject)) is not None]


def _windows(size: tuple[int, int], photo: Photo, random: np.random.Generator) -> Iterator[Box]:
    """The whole photo, and of a large one, crops that keep its detail."""
    large = min(size) >= _LARGE_PHOTO
    smallest = min((box.area for box in photo.boxes), default=1) ** 0.5 * SIDE
    if not large or (smallest >= _SMALLEST_GUN and not photo.frame):
        yield WHOLE_IMAGE
    if not large:
        return
    for box in photo.boxes[:_CROPS]:
        if (side := _side_for(box, size)) < min(size):
            yield _around(box, side, size)
    if photo.frame or not photo.boxes:
        x, y = random.random(2).tolist()
        yield _around(Box(x, y, x, y), random.uniform(SIDE, max(SIDE, min(size) / 2)), size)


def _side_for(box: Box, size: tuple[int, int]) -> float:
    return max(SIDE, math.sqrt(box.scaled(*size).area) * SIDE / _LARGEST_CROPPED_GUN)


def _around(box: Box, side: float, size: tuple[int, int]) -> Box:
    """A square of `side` pixels, or as much of it as an image of `size` holds."""
    extent = np.minimum(np.divide(side, size), 1)
    corner = np.clip((np.add(box[:2], box[2:]) - extent) / 2, 0, 1 - extent)
    return Box(*corner.tolist(), *np.minimum(corner + extent, 1).tolist())


def _seen_through(window: Box, box: Box) -> Box:
    moved = Box(box.x1 - window.x1, box.y1 - window.y1, box.x2 - window.x1, box.y2 - window.y1)
    return moved.scaled(1 / (window.x2 - window.x1), 1 / (window.y2 - window.y1))


def _cut_out(
    pixels: Array, boxes: list[Box], close: bool, random: np.random.Generator
) -> Iterator[Piece]:
    if (subject := matte(pixels)) is None:
        return
    outlines = _outlines(boxes, subject)
    if len(outlines) < len(boxes):
        return
    yield Kind.CLOSE_UP_CUT_OUT if close else Kind.HELD_CUT_OUT, _sheet(pixels, subject), outlines
    # A gun that spans the photo is a catalogue's, with its grip at the bottom.
    if close and len(boxes) == 1 and boxes[0].x2 - boxes[0].x1 > 0.8:
        for armed in (True, True, False):
            *drawn, points = in_drawn_hand(pixels, subject, outlines[0], random, armed=armed)
            kind = Kind.DRAWN_ARMED if armed else Kind.DRAWN_UNARMED
            yield kind, _sheet(*drawn), [points] * armed


def _sheet(pixels: Array, subject: Array | None = None) -> Array:
    piece = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
    if subject is not None:
        piece = (piece * subject[..., None]).astype(np.uint8)
    sheet = np.zeros((*SHEET[::-1], 4), np.uint8)
    for left, top, side in LEVELS:
        piece = cv2.resize(piece, (side, side), interpolation=cv2.INTER_AREA)
        sheet[top : top + side, left : left + side] = piece
    return sheet
