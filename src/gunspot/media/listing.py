"""Which files in a folder are photos."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from gunspot.base.errors import GunspotError
from gunspot.base.progress import log
from gunspot.media.images import ImageSource, holds_image
from gunspot.media.video import VIDEO_SUFFIXES

Sources = ImageSource | Iterable[ImageSource]

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"}
    | {".heic", ".heif", ".hif", ".avif"}
)
_LABEL_SUFFIXES = frozenset({".txt", ".xml", ".json", ".csv", ".yaml", ".yml", ".toml"})
_SYSTEM_NAMES = frozenset(
    {"__macosx", "icon\r", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}
    | {"system volume information", "lost+found"}
)


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, or was left by an operating system."""
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def list_images(folder: Path) -> list[Path]:
    """Every file below `folder` that is an image or is named like one, in a fixed order."""
    return [path for path in walk_files(folder) if _is_photo(path)]


def is_video(source: ImageSource) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in VIDEO_SUFFIXES


def expand(sources: Sources, *, videos: bool = False) -> Iterator[ImageSource]:
    """One by one, with each folder replaced by its photos, and with `videos`, its videos too."""
    if isinstance(sources, str | os.PathLike) and Path(sources).is_dir():
        files = walk_files(Path(sources))
        found = [path for path in files if (videos and is_video(path)) or _is_photo(path)]
        if not found:
            log.warning("%s holds no images.", sources)
        yield from found
    elif isinstance(sources, np.ndarray) and sources.ndim == 4:
        yield from sources
    elif isinstance(sources, str | os.PathLike | bytes | Image.Image | np.ndarray):
        yield sources
    else:
        for source in sources:
            yield from expand(source, videos=videos)


def walk_files(folder: Path, _parents: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file below `folder` but clutter, in name order. Links are followed, loops are not."""
    real = folder.resolve()
    if real in _parents:
        return
    try:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
    except OSError as error:
        raise GunspotError(f"{folder}: cannot read this folder: {error.strerror}.") from error
    for entry in entries:
        if is_clutter(entry.name):
            continue
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
            yield from walk_files(folder / entry.name, _parents | {real})
        else:
            yield folder / entry.name


def _is_photo(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in IMAGE_SUFFIXES or (suffix not in _LABEL_SUFFIXES and holds_image(path))
