"""From the way a label file names a photo to the photo itself."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from gunspot.dataset.importing.entries import Entry
from gunspot.dataset.importing.sources import Source, file_entry
from gunspot.media.classes import SPLIT_FOLDERS, Split
from gunspot.media.text import LabelError


def fold(path: str) -> str:
    """One spelling for paths that Windows or macOS would take for the same."""
    return unicodedata.normalize("NFKC", path).casefold()


def given_split(path: str) -> Split | None:
    """The split that a path such as `valid/images` or `instances_val2017.json` names."""
    words = reversed(re.findall(r"[a-z]+", path.lower()))
    return next((SPLIT_FOLDERS[word] for word in words if word in SPLIT_FOLDERS), None)


class Finder:
    """Looks among the photos of all sources, since COCO ships its labels and photos apart."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._single_files = {e for s in sources if s.is_one_file for e in s.others}
        self._by_path = {(e.source, e.path): e for source in sources for e in source.media}
        self._by_name: dict[str, list[Entry]] = defaultdict(list)
        for entry in dict.fromkeys(self._by_path.values()):
            for key in {fold(entry.name), fold(entry.stem)}:
                self._by_name[key].append(entry)

    def find(self, reference: str, labels: Entry) -> Entry | None:
        """The photo that `labels` calls `reference`, with or without its suffix.

        Several equally good ones raise `LabelError`: a guess could give a photo another's class.
        """
        reference = reference.replace("\\", "/").removeprefix("file://")
        beside = posixpath.normpath(posixpath.join(labels.folder, reference))
        if exact := self._by_path.get((labels.source, beside)):
            return exact
        # Only a file that the user named may point at photos outside the sources.
        if labels in self._single_files and os.path.isfile(labels.source / beside):  # noqa: PTH113
            return file_entry(labels.source, beside)
        *folders, name = fold(posixpath.normpath(reference)).split("/")
        folders = [folder for folder in folders if folder != ".."]
        ranked = defaultdict(list)
        for photo in self._by_name.get(name, ()):
            if rank := _rank(photo, folders, labels, labels in self._single_files):
                ranked[rank].append(photo)
        best = ranked[max(ranked)] if ranked else [None]
        if len(best) > 1:
            raise LabelError(f"{labels}: {reference!r} could be {best[0]} or {best[1]}.")
        return best[0]


def _rank(photo: Entry, folders: list[str], labels: Entry, alone: bool) -> tuple[int, ...] | None:
    """How well `photo` fits a reference with these `folders`, or `None` if it contradicts it."""
    at_home = photo.source == labels.source
    # Sources often reuse names such as 1.jpg. Only COCO's and lone label files reach across.
    if not (at_home or alone or labels.suffix == ".json"):
        return None
    own = [part for part in fold(photo.folder).split("/") if part]
    near = shared_start(own, fold(labels.folder).split("/")) if at_home else 0
    agreeing = shared_start([fold(photo.source.stem), *own][::-1], folders[::-1])
    if agreeing < min(len(folders), max(len(own) - near, not at_home)):
        return None
    splits = given_split(f"{photo.source.name}/{photo.folder}"), given_split(labels.folder)
    if not folders and at_home and all(splits) and splits[0] != splits[1]:
        return None
    same_split = splits[0] == (splits[1] or given_split(labels.stem))
    return at_home, agreeing, near, same_split, near == len(own)


def shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    """The length of the common start."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(first), len(second)))
