"""The pieces that scenes are made of, each a square with a matte and the outlines of its guns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain

import cv2
import numpy as np
from PIL import Image

from gunspot.base.errors import GunspotError
from gunspot.base.parallel import map_ordered
from gunspot.base.progress import track
from gunspot.dataset.photos import Photo
from gunspot.media.boxes import WHOLE_IMAGE, Box
from gunspot.media.images import read_image
from gunspot.runtime.pyramid import SHORTEST_READ, Run, search_level
from gunspot.train.scenes.cutouts import (
    OUTLINE_POINTS,
    SIDE,
    Array,
    in_drawn_hand,
    matte,
    outline,
)

MOST_GUNS = 6
MOST_PHOTOS = 8000
"""A piece takes 0.4 MB, and a training does not get through many more."""
LEVELS = ((0, 0, 256), (256, 0, 128), (256, 128, 64), (256, 192, 32), (256, 224, 16))
"""Left, top and side of each size of a piece. Shrinking from the nearest one leaves no jaggies."""
SHEET = (384, 256)

_CLOSE_UP = 0.3
_LARGE_PHOTO = 1.5 * SIDE
_SMALLEST_GUN = 10
_LARGEST_CROPPED_GUN = 64
_CROPS = 2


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


@dataclass(frozen=True)
class Bank:
    sheets: Array
    """(pieces, 256, 384, 4): each size of a piece, its colours multiplied by its matte."""
    outlines: Array
    """(pieces, guns, points, 2), as fractions of the piece. Unused places lie far outside it."""
    counts: Array
    kinds: Array
    lures: Array
    """(pieces, 5): where an earlier detector saw a gun in a piece with none, and its score."""


Piece = tuple[Kind, Array, list[Array]]


def fill_bank(photos: Sequence[Photo], title: str, earlier: Run | None = None) -> Bank:
    """The false boxes of an `earlier` detector become the hard negatives."""

    def cut(photo: Photo) -> list[tuple[Piece, Array]]:
        return [(piece, _lure(piece, earlier)) for piece in _pieces(photo)]

    chosen = photos[:: math.ceil(len(photos) / MOST_PHOTOS)]
    made = track(map_ordered(cut, chosen), title, len(chosen))
    sheets = bytearray()  # It grows in place, where stacking a list would need twice the memory.
    kinds, guns, lures = [], [], []
    for (kind, sheet, outlines), lure in chain.from_iterable(made):
        lures.append(lure)
        sheets += sheet.data
        kinds.append(kind)
        guns.append(outlines)
    if not any(guns):
        raise GunspotError(f"No photo has boxes to learn from, at most {MOST_GUNS} in one place.")
    padded = np.full((len(guns), MOST_GUNS, OUTLINE_POINTS, 2), -50, np.float32)
    for row, outlines in zip(padded, guns, strict=True):
        row[: len(outlines)] = np.reshape(outlines, (-1, OUTLINE_POINTS, 2))
    shaped = np.frombuffer(sheets, np.uint8).reshape(-1, *SHEET[::-1], 4)
    return Bank(shaped, padded, np.array(list(map(len, guns))), np.array(kinds), np.stack(lures))


def _lure(piece: Piece, earlier: Run | None) -> Array:
    kind, sheet, _ = piece
    found = [np.zeros((1, 5))]
    if earlier and kind in (Kind.EMPTY, Kind.EMPTY_FRAME):
        for left, top, side in LEVELS[:2]:
            boxes = search_level(earlier, sheet[top : top + side, left : left + side, :3])
            found.append(boxes / [side, side, side, side, 1])
    every = np.concatenate(found)
    return every[every[:, 4].argmax()].clip(0, 1).astype(np.float32)


def _pieces(photo: Photo) -> Iterator[Piece]:
    image = read_image(photo.path, at_least=SHORTEST_READ).image
    random = np.random.default_rng(int(photo.digest[:16], 16))
    for window in _windows(image.size, photo, random):
        boxes = [_seen_through(window, box) for box in photo.boxes]
        boxes = [box for box in boxes if box.within(WHOLE_IMAGE).area]
        if len(boxes) > MOST_GUNS:
            continue
        region = window.scaled(*image.size)
        pixels = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, region))
        outlines = [points for box in boxes if (points := outline(box)) is not None]
        if photo.frame:
            yield Kind.FRAME if boxes else Kind.EMPTY_FRAME, _sheet(pixels), outlines
        elif not boxes:
            yield Kind.EMPTY, _sheet(pixels), []
        else:
            close = max(box.area for box in boxes) > _CLOSE_UP
            yield Kind.CLOSE_UP if close else Kind.HELD, _sheet(pixels), outlines
            if window == WHOLE_IMAGE:
                yield from _cut_out(pixels, boxes, close, random)


def _windows(size: tuple[int, int], photo: Photo, random: np.random.Generator) -> Iterator[Box]:
    """The whole photo, and of a large one, crops that keep its detail."""
    large = min(size) >= _LARGE_PHOTO
    smallest = min((box.area for box in photo.boxes), default=1) ** 0.5 * SIDE
    if not large or (smallest >= _SMALLEST_GUN and not photo.frame):
        yield WHOLE_IMAGE
    if not large:
        return

    def around(x: float, y: float, side: float) -> Box:
        width, height = side / size[0], side / size[1]
        left, top = np.clip([x - width / 2, y - height / 2], 0, [1 - width, 1 - height]).tolist()
        return Box(left, top, min(1, left + width), min(1, top + height))

    for box in photo.boxes[:_CROPS]:
        side = max(SIDE, box.scaled(*size).area ** 0.5 * SIDE / _LARGEST_CROPPED_GUN)
        if side < min(size):
            yield around((box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, side)
    if photo.frame or not photo.boxes:
        x, y = random.random(2).tolist()
        yield around(x, y, random.uniform(SIDE, max(SIDE, min(size) / 2)))


def _seen_through(window: Box, box: Box) -> Box:
    moved = Box(box.x1 - window.x1, box.y1 - window.y1, box.x2 - window.x1, box.y2 - window.y1)
    return moved.scaled(1 / (window.x2 - window.x1), 1 / (window.y2 - window.y1))


def _cut_out(
    pixels: Array, boxes: list[Box], close: bool, random: np.random.Generator
) -> Iterator[Piece]:
    if (subject := matte(pixels)) is None:
        return
    outlines = [points for box in boxes if (points := outline(box, subject)) is not None]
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
