"""Faults that show in one photo's pixels. Each photo is measured once, then read from the cache."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.base.cache import Cache
from gunspot.base.parallel import in_order
from gunspot.base.progress import track
from gunspot.base.workers import Workers
from gunspot.curate.filters import filter_score, is_greyscale
from gunspot.curate.findings import Finding, Kind, doubt_from
from gunspot.curate.frames import framed_share
from gunspot.curate.heads import packaged
from gunspot.curate.watermarks import find_watermark
from gunspot.dataset.scan import Scanned
from gunspot.media.preprocess import Preprocessing

PREPROCESSING = Preprocessing(256)
TINY_SIDE = 64
BLANK_CONTRAST = 3.0
BLURRY_EDGE_WIDTH = 3.5
WATERMARK_SCORE = 2.0
FILTER_SCORE = 1.8

_BATCH = 8
_MEASURES_VERSION = 1
"""Raise it when the code of a measure changes. New weights and new limits need no such care."""


@dataclass(frozen=True)
class Appearance:
    edge_width: float
    watermark: float
    watermark_place: str
    filter: float
    framed_share: float
    greyscale: bool


def measure(pixels: NDArray[np.uint8]) -> Appearance:
    mark = find_watermark(pixels)
    return Appearance(
        edge_width(pixels),
        mark.score,
        mark.place,
        filter_score(pixels),
        framed_share(pixels),
        is_greyscale(pixels),
    )


def edge_width(pixels: NDArray[np.uint8]) -> float:
    """Over how many pixels the steepest edges rise.

    The usual variance of the Laplacian takes every dim or sparse photo for a blurry one.
    """
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[4:-4, 4:-4]

    def steep_rise(reach: int) -> float:
        rise = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((reach + 1, reach + 1)))
        above = cv2.calcHist([rise], [0], None, [256], [0, 256]).ravel()[::-1].cumsum()
        return max(1, int(np.count_nonzero(above >= 40 * reach)))

    return steep_rise(12) / steep_rise(1)


def appearance_findings(scans: Sequence[Scanned], workers: Workers) -> Iterator[Finding]:
    for scanned in scans:
        if is_tiny(scanned):
            width, height = scanned.size
            message = f"Only {width} x {height} pixels."
            yield Finding("tiny", (scanned.path,), message, 0.9, {"size": [width, height]})
        if is_blank(scanned):
            yield Finding("blank", (scanned.path,), "Almost one flat colour.", 1.0)
    judged = [scanned for scanned in scans if shows_something(scanned)]
    looks = _measure_all(judged, workers)
    # Where most photos are grey, that is the camera, as at night, and no filter.
    grey_is_odd = sum(look.greyscale for look in looks) <= len(looks) / 2
    for scanned, look in zip(judged, looks, strict=True):
        for kind, message, doubt, details in _faults(look):
            if kind != "greyscale" or grey_is_odd:
                yield Finding(kind, (scanned.path,), message, doubt, details)


def is_tiny(scanned: Scanned) -> bool:
    return min(scanned.size) <= TINY_SIDE


def is_blank(scanned: Scanned) -> bool:
    # A small pistol on a wide white backdrop has little contrast overall, but a wide range.
    return scanned.contrast < BLANK_CONTRAST and int(np.ptp(scanned.thumbnail)) < 48


def shows_something(scanned: Scanned) -> bool:
    """Whether there is enough in a photo to judge its style or its label."""
    return not (is_tiny(scanned) or is_blank(scanned))


def _faults(look: Appearance) -> Iterator[tuple[Kind, str, float, dict[str, object]]]:
    if (width := look.edge_width) > BLURRY_EDGE_WIDTH:
        doubt = doubt_from(2 * (width - BLURRY_EDGE_WIDTH))
        yield "blurry", "Even the sharpest edges are soft.", doubt, {"edge_width": round(width, 1)}
    if (margin := look.watermark - WATERMARK_SCORE) > 0:
        message = f"Text or a logo seems to lie over the photo ({look.watermark_place})."
        yield "watermark", message, doubt_from(margin), {"place": look.watermark_place}
    if (margin := look.filter - FILTER_SCORE) > 0:
        yield "filter", "Its colours or tones look filtered.", doubt_from(margin), {}
    elif look.greyscale:
        yield "greyscale", "Black and white, among photos in colour.", 0.3, {}
    if share := look.framed_share:
        message = f"A frame or bars cover {share:.0%} of the picture."
        yield "frame", message, doubt_from(10 * share), {"share": round(share, 2)}


def _measure_files(paths: Sequence[Path]) -> list[Appearance]:
    return [measure(PREPROCESSING.pixels(path)) for path in paths]


def _measure_all(scans: Sequence[Scanned], workers: Workers) -> list[Appearance]:
    weights = zlib.crc32(packaged("watermarks.onnx") + packaged("filters.safetensors"))
    paths = {scanned.digest: scanned.path for scanned in scans}
    with Cache(f"appearance {_MEASURES_VERSION} {weights}") as cache:
        looks = {digest: Appearance(**json.loads(saved)) for digest, saved in cache.get(paths)}
        missing = [digest for digest in paths if digest not in looks]
        batches = (missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH))
        futures = (workers.submit(_measure_files, [paths[d] for d in batch]) for batch in batches)
        fresh = chain.from_iterable(in_order(futures, workers.slots))
        for look, digest in zip(
            track(fresh, "Looking at photos", len(missing)), missing, strict=True
        ):
            looks[digest] = look
            cache.put(digest, json.dumps(asdict(look)).encode())
    return [looks[scanned.digest] for scanned in scans]
