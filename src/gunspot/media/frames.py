"""Photos with their boxes: in class folders, or as frames whose label files give their class."""

import re
from collections.abc import Sequence
from pathlib import Path

from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.progress import log
from gunspot.media.boxes import Box, label_path, read_boxes
from gunspot.media.classes import (
    SPLIT_FOLDERS,
    LabelledFile,
    matching_folders,
    names_no_handgun,
    recognise_positive,
)
from gunspot.media.listing import list_images
from gunspot.media.text import LabelError

WITH_GUN, WITHOUT_GUN = "handgun", "no_handgun"
_FEWEST_SEQUENCES = 3


def has_class_folders(root: Path, positive: Sequence[str] = ()) -> bool:
    """Whether a folder's name says which photos of `root` show handguns, or which do not."""
    if not root.is_dir():
        raise UsageError(f"{root} {'is not a folder' if root.exists() else 'does not exist'}.")
    tops = [path for path in root.iterdir() if path.is_dir()]
    below = (path for top in tops if top.name.lower() in SPLIT_FOLDERS for path in top.iterdir())
    names = {path.name for path in (*tops, *below) if path.is_dir()} - set(SPLIT_FOLDERS)
    if all(name.isdigit() for name in names) and names != {"0", "1"}:
        return False
    # The boxes in a folder of knives are not guns. But "camera no 0" is a sequence.
    ruled_out = any(names_no_handgun(name) and not re.search(r"\d", name) for name in names)
    return ruled_out or bool(matching_folders(names, positive) or recognise_positive(names))


def list_frames(root: Path) -> list[LabelledFile]:
    """Every photo below `root`. As in YOLO, one without a label file shows no gun."""
    paths = list_images(root)
    if not paths:
        raise GunspotError(f"{root} holds no photos.")
    missing = [path for path in paths if not label_path(path).exists()]
    if len(missing) == len(paths):
        raise UsageError(
            f"{root} has neither a folder of handguns nor label files beside its photos. Put them "
            "in handgun/ and no_handgun/, or bring them into shape with `gunspot data import`."
        )
    if missing:
        log.warning(
            "%d frame(s) have no label file and count as showing no gun, such as %s",
            len(missing),
            missing[0],
        )
    files = []
    for path, boxes in zip(paths, gun_boxes(paths), strict=True):
        parts = path.relative_to(root).parts
        folder, split = WITH_GUN if boxes else WITHOUT_GUN, SPLIT_FOLDERS.get(parts[0].lower())
        files.append(LabelledFile(path, "/".join(parts), folder, split))
    return files


def gun_boxes(photos: Sequence[Path]) -> list[tuple[Box, ...]]:
    """The boxes of each photo. Several classes are refused, since only one can be the gun."""
    rows = [read_boxes(photo) or [] for photo in photos]
    classes = {row.class_id: photo for photo, own in zip(photos, rows, strict=True) for row in own}
    if len(classes) > 1:
        (first, one), (second, other) = list(classes.items())[:2]
        raise LabelError(
            f"{label_path(one)} has class {first} and {label_path(other)} class {second}, but all "
            "boxes must be handguns. `gunspot data import` picks them out by the class names."
        )
    return [tuple(row.box for row in own) for own in rows]


def sequences(names: Sequence[str]) -> list[str | None]:
    """The sequence of each frame: its folder, or else its name without the frame's number."""
    folders = [name.rpartition("/")[0] for name in names]
    stems = [re.sub(r"[\W_]*\d*\.[^.]*$", "", name) for name in names]
    for keys in (folders, stems):
        if len(set(keys) - set(SPLIT_FOLDERS)) >= _FEWEST_SEQUENCES:
            return list(keys)
    return [None] * len(names)
