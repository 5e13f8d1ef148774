"""YOLO: a text file per photo, beside it or in a `labels` folder, and a list of class names."""

import functools
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from gunspot.base.errors import GunspotError
from gunspot.dataset.importing.entries import Entry
from gunspot.dataset.importing.finder import fold
from gunspot.dataset.importing.labels import Labels, Statement, Thing
from gunspot.dataset.importing.sources import YAML_SUFFIXES, Source
from gunspot.media.boxes import MAX_LABEL_BYTES, parse_yolo
from gunspot.media.text import LabelError, decode_text
from gunspot.media.video import VIDEO_SUFFIXES

_NAME_LISTS = {"classes.txt", "labels.txt", "_darknet.labels"}
_PHOTO_FOLDERS = {"images", "jpegimages"}


@dataclass(eq=False)
class YoloLabels(Labels):
    unlabelled: list[Entry] = field(default_factory=list)
    """Photos with no label file, among photos that have one."""
    beside: bool = True
    """Whether the label files lie beside the photos."""


def read_yolo(source: Source) -> list[YoloLabels]:
    """One `YoloLabels` per list of names. Without a list, the class numbers are the names."""
    files = _pair_files(source)
    label_folders = {photo.folder: file.folder for photo, file in files.items() if file}
    name_lists = _NameLists(source)
    found: dict[tuple[tuple[int, str], ...], YoloLabels] = {}
    for photo, file in files.items():
        if photo.folder not in label_folders:
            continue
        names = name_lists.above(label_folders[photo.folder]) or name_lists.above(photo.folder)
        if names not in found:
            declared = tuple(name for _, name in names)
            found[names] = YoloLabels("yolo", str(source.path), True, declared)
        labels = found[names]
        if file is None:
            labels.unlabelled.append(photo)
        else:
            labels.statements.append(_read_statement(photo, file, dict(names)))
            labels.beside &= file.folder == photo.folder
    return list(found.values())


def _pair_files(source: Source) -> dict[Entry, Entry | None]:
    """Each photo's label file. One that is spelt otherwise counts if no photo owns it exactly."""
    texts = {e.path: e for e in source.with_suffix(".txt") if not _lists_names(e)}
    photos = [photo for photo in source.media if photo.suffix not in VIDEO_SUFFIXES]
    paths = {photo: list(_label_paths(photo)) for photo in photos} if texts else {}
    exact = {photo: next(filter(None, map(texts.get, paths[photo])), None) for photo in paths}
    spare = {fold(file.path): file for file in set(texts.values()) - set(exact.values())}
    return {
        photo: file or next(filter(None, (spare.get(fold(path)) for path in paths[photo])), None)
        for photo, file in exact.items()
    }


def _label_paths(photo: Entry) -> Iterator[str]:
    parts = photo.folder.split("/")
    folders = [parts] + [
        [*parts[:index], "labels", *parts[index + 1 :]]
        for index in reversed(range(len(parts)))
        if parts[index].lower() in _PHOTO_FOLDERS
    ]
    for folder in [*folders, [*parts, "labels"]]:
        for name in (photo.stem, photo.name):
            yield "/".join([*folder, f"{name}.txt"]).lstrip("/")


def _read_statement(photo: Entry, file: Entry, names: dict[int, str]) -> Statement:
    try:
        rows = parse_yolo(file.read(MAX_LABEL_BYTES), file)
    except GunspotError as error:
        return Statement(photo, problem=str(error))
    if names and (unknown := {row.class_id for row in rows} - set(names)):
        problem = f"{file}: class {min(unknown)} is not in the list of names, which counts from 0."
        return Statement(photo, problem=problem)
    return Statement(photo, tuple(Thing(names.get(i, str(i)), box) for i, box in rows))


def _lists_names(entry: Entry) -> bool:
    return entry.name.lower() in _NAME_LISTS or entry.suffix in YAML_SUFFIXES | {".names"}


class _NameLists:
    def __init__(self, source: Source) -> None:
        self._files = [entry for entry in source.others if _lists_names(entry)]
        self._chosen = source.path
        self.above = functools.cache(self._above)

    def _above(self, folder: str) -> tuple[tuple[int, str], ...]:
        """The numbered names in the nearest list, in `folder` or above it."""
        files = [entry for entry in self._files if entry.folder == folder]
        files = [entry for entry in files if entry.source / entry.path == self._chosen] or files
        lists = {tuple(sorted(names.items())): e for e in files if (names := _read_names(e))}
        if len(lists) > 1:
            first, second, *_ = lists.values()
            raise LabelError(f"{first} and {second} list different classes. Remove the wrong one.")
        if lists or not folder:
            return next(iter(lists), ())
        return self.above(posixpath.dirname(folder))


def _read_names(file: Entry) -> dict[int, str]:
    text = decode_text(file.read(MAX_LABEL_BYTES), file)
    if file.suffix in YAML_SUFFIXES:
        return _read_yaml_names(text, file)
    lines = [line.strip() for line in text.rstrip().splitlines()]
    for number, line in enumerate(lines, 1):
        if not line or line.startswith("#"):
            raise LabelError(
                f"{file}, line {number}: a blank line or a comment leaves it unclear which number "
                "each class has. Remove it."
            )
    return dict(enumerate(lines))


def _read_yaml_names(text: str, file: Entry) -> dict[int, str]:
    try:
        # This loader builds only text, lists and mappings. A class named "no" stays "no".
        documents = list(yaml.load_all(text, Loader=yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise LabelError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None
    names: object = next(
        (d["names"] for d in documents if isinstance(d, dict) and "names" in d), {}
    )
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        number.isdecimal() and isinstance(name, str) for number, name in names.items()
    ):
        raise LabelError(f'{file}: "names" must be a list of class names, or "0: name" lines.')
    return {int(number): name.strip() for number, name in names.items()}
