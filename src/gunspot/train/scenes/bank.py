"""All pieces of a set of photos, in arrays from which scenes are drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from gunspot.base.errors import GunspotError
from gunspot.base.parallel import map_ordered
from gunspot.base.progress import track
from gunspot.dataset.photos import Photo
from gunspot.media.images import read_image
from gunspot.runtime.pyramid import SHORTEST_READ, Run
from gunspot.train.scenes.cutouts import OUTLINE_POINTS, Array
from gunspot.train.scenes.pieces import MOST_GUNS, SHEET, Piece, false_alarms, lure_in, pieces_of

MOST_PHOTOS = 8000
"""A piece takes 0.4 MB, and a training does not get through many more."""
_MOST_SEARCHED_FRAMES = 1000


@dataclass(frozen=True)
class Bank:
    sheets: Array
    """(pieces, 256, 384, 4): each size of a piece, its colours multiplied by its matte."""
    outlines: Array
    """(pieces, guns, points, 2), as fractions of the piece. Unused places lie far outside it."""
    counts: Array
    kinds: Array
    lures: Array
    """(pieces, 5): where an earlier detector saw a gun that is not there, and its score."""


def fill_bank(photos: Sequence[Photo], title: str, earlier: Run | None = None) -> Bank:
    """The false boxes of an `earlier` detector become the hard negatives."""

    def cut(photo: Photo) -> list[tuple[Piece, Array]]:
        image = read_image(photo.path, at_least=SHORTEST_READ).image
        pieces = [(piece, lure_in(piece, earlier)) for piece in pieces_of(image, photo)]
        if earlier and photo.digest in searched:
            pieces += false_alarms(image, photo, earlier)
        return pieces

    chosen = photos[:: math.ceil(len(photos) / MOST_PHOTOS)]
    # Frames with no gun come first, since many are there for having raised an alarm.
    frames = sorted((bool(photo.boxes), photo.digest) for photo in chosen if photo.frame)
    searched = {digest for _, digest in frames[:_MOST_SEARCHED_FRAMES]}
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
