"""One look at every photo: what it is, whether it decodes, and a thumbnail to compare it by."""

import functools
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from gunspot.base.cache import Cache
from gunspot.base.errors import ImageError
from gunspot.base.parallel import map_ordered
from gunspot.base.progress import track
from gunspot.media.images import read_file, read_image

THUMBNAIL_SIDE = 128
SCAN_VERSION = 1
"""Part of the key of everything cached from a scan. Raise it when a measure changes."""

_BATCH = 8  # Handing a thread one small photo costs more than hashing it.
_SMALL_FILE = 2**18
# Sharpness is judged at about the size that a network sees.
_MEASURING_SIDE = 256
# The luminance table of the JPEG standard (ITU-T T.81, table K.1), which encoders scale.
_STANDARD_TABLE = np.array(
    [
        [16, 11, 10, 16, 24, 40, 51, 61],
        [12, 12, 14, 19, 26, 58, 60, 55],
        [14, 13, 16, 24, 40, 57, 69, 56],
        [14, 17, 22, 29, 51, 87, 80, 62],
        [18, 22, 37, 56, 68, 109, 103, 77],
        [24, 35, 55, 64, 81, 104, 113, 92],
        [49, 64, 78, 87, 103, 121, 120, 101],
        [72, 92, 95, 98, 112, 100, 103, 99],
    ]
).ravel()


@dataclass(frozen=True)
class Scanned:
    path: Path
    digest: str
    """SHA-256 of the file, in hex."""
    file_bytes: int
    size: tuple[int, int]
    """Width and height of the upright photo."""
    format: str
    """By content, as Pillow names it: JPEG, PNG, ..."""
    jpeg_quality: int | None
    """The nearest libjpeg setting, 1 to 100. None for other formats."""
    sharpness: float
    """Standard deviation of the Laplacian, in grey levels, of the photo squashed to 256 x 256."""
    contrast: float
    """Standard deviation of the grey levels (0 to 255)."""
    thumbnail: NDArray[np.uint8] = field(repr=False, compare=False)
    """The whole photo in grey, squashed to a square of `THUMBNAIL_SIDE`. Read-only."""


@dataclass(frozen=True)
class _File:
    path: Path
    digest: str
    length: int
    record: bytes = b""
    """What the cache holds for this content. Empty until it is known."""
    fresh: bool = False
    content: bytes = b""
    """The file itself, until it is measured. A large one does not wait in memory."""


_Outcome = _File | ImageError


def scan(paths: Sequence[Path]) -> list[Scanned | ImageError]:
    """Describe each file, or say why it is no usable photo. Known content is only hashed."""
    results: list[Scanned | ImageError] = []
    batches = (paths[at : at + _BATCH] for at in range(0, len(paths), _BATCH))
    with Cache(f"scan-{SCAN_VERSION}") as cache:
        hashed = map_ordered(lambda batch: [_read(path) for path in batch], batches)
        recalled = ([_recall(file, cache) for file in batch] for batch in hashed)
        complete = map_ordered(lambda batch: [_complete(file) for file in batch], recalled)
        for file in track(chain.from_iterable(complete), "Reading photos", len(paths)):
            if isinstance(file, _File) and file.fresh:
                cache.put(file.digest, file.record)
            results.append(_unpack(file) if isinstance(file, _File) else file)
    return results


def _read(path: Path, measure: bool = False, content: bytes = b"") -> _Outcome:
    try:
        content = content or read_file(path)
        record = _measure(content) if measure else b""
    except ImageError as error:
        return ImageError(str(path), error.reason)
    digest, kept = (
        hashlib.sha256(content).hexdigest(),
        content if len(content) < _SMALL_FILE else b"",
    )
    return _File(path, digest, len(content), record, measure, kept)


def _recall(file: _Outcome, cache: Cache) -> _Outcome:
    if isinstance(file, _File):
        for _, record in cache.get([file.digest]):
            return replace(file, record=record)
    return file


def _complete(file: _Outcome) -> _Outcome:
    if isinstance(file, ImageError) or file.record:
        return file
    # A large file is read again, and hashed again in case it has changed.
    return _read(file.path, measure=True, content=file.content)


def _unpack(file: _File) -> Scanned:
    area = THUMBNAIL_SIDE**2
    thumbnail = np.frombuffer(file.record, np.uint8, area).reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    facts = json.loads(file.record[area:])
    facts["size"] = tuple(facts["size"])
    return Scanned(file.path, file.digest, file.length, thumbnail=thumbnail, **facts)


def _measure(content: bytes) -> bytes:
    """A record for the cache: the thumbnail's pixels, then the measures as JSON."""
    picture = read_image(content, at_least=_MEASURING_SIDE)
    grey = _squash(np.asarray(picture.image.convert("L")), _MEASURING_SIDE)
    facts = {
        "size": picture.size,
        # A phone's JPEG that carries a second picture, such as a depth map, is named MPO.
        "format": "JPEG" if picture.format == "MPO" else picture.format,
        "jpeg_quality": _jpeg_quality(picture.quantization) if picture.quantization else None,
        "sharpness": cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item(),
        "contrast": cv2.meanStdDev(grey)[1].item(),
    }
    return _squash(grey, THUMBNAIL_SIDE).tobytes() + json.dumps(facts).encode()


def _squash(grey: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    # Shrink first, then enlarge: where either axis grows, OpenCV stops averaging along the other.
    height, width = grey.shape
    if height > side or width > side:
        grey = _resize(grey, (min(width, side), min(height, side)), cv2.INTER_AREA)
    return grey if grey.shape == (side, side) else _resize(grey, (side, side), cv2.INTER_CUBIC)


def _resize(grey: NDArray[np.uint8], size: tuple[int, int], method: int) -> NDArray[np.uint8]:
    return np.asarray(cv2.resize(grey, size, interpolation=method), np.uint8)


@functools.lru_cache(maxsize=256)
def _jpeg_quality(table: tuple[int, ...]) -> int:
    qualities = np.arange(1, 101)
    percent = np.where(qualities < 50, 5000 // qualities, 200 - 2 * qualities)
    tables = ((_STANDARD_TABLE * percent[:, None] + 50) // 100).clip(1, 255)
    return int(qualities[np.abs(tables - table).sum(axis=1).argmin()])
