"""What the rest of gunspot knows about a set of photos."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gunspot.media.boxes import Box, format_yolo
from gunspot.media.classes import Split


@dataclass(frozen=True)
class Photo:
    path: Path
    name: str
    """The path below the photo folder, with forward slashes."""
    digest: str
    """SHA-256 of the file. Caches and curation choices are keyed by it."""
    folder: str
    """The class folder's name."""
    positive: bool
    group: int
    """Shared by copies and by frames of one scene. A group lies in one split."""
    split: Split
    boxes: tuple[Box, ...] = ()
    """Read only for a detector."""
    frame: bool = False
    """From a folder of frames, and so from a camera."""
    source: str = ""
    """The name of the photo folder, of which a detector may have several."""


@dataclass(frozen=True)
class SetAside:
    """A file that a job could not use, and why."""

    name: str
    reason: str


def indices_by_source(photos: Sequence[Photo]) -> dict[str, list[int]]:
    return {
        source: [index for index, photo in enumerate(photos) if photo.source == source]
        for source in sorted({photo.source for photo in photos})
    }


def data_hash(photos: list[Photo]) -> str:
    """One hash for the contents, names and labels of a set of photos, wherever its folder lies."""
    entries = sorted((f"{p.folder}:{p.name}{format_yolo(p.boxes)}", p.digest) for p in photos)
    listing = "\n".join(f"{digest} {name}" for name, digest in entries)
    return hashlib.sha256(listing.encode("utf-8", "surrogateescape")).hexdigest()
