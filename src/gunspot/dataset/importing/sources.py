"""What the user asked to import, listed and sorted by kind of file."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from gunspot.base.errors import UsageError
from gunspot.dataset.importing.archives import list_archive
from gunspot.dataset.importing.entries import Entry
from gunspot.media.images import holds_image
from gunspot.media.listing import IMAGE_SUFFIXES, walk_files
from gunspot.media.video import VIDEO_SUFFIXES

TABLE_SUFFIXES = frozenset({".csv", ".tsv"})
YAML_SUFFIXES = frozenset({".yaml", ".yml"})
ARCHIVE_SUFFIXES = frozenset({".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar"})
_MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
_LABEL_SUFFIXES = TABLE_SUFFIXES | YAML_SUFFIXES | {".json", ".jsonl", ".xml", ".txt"}


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    """The folder's or archive's own name, which may say its class. A single file has none."""
    media: list[Entry]
    """Photos and videos."""
    others: list[Entry]

    @property
    def is_one_file(self) -> bool:
        return not self.name

    def with_suffix(self, *suffixes: str) -> Iterator[Entry]:
        return (entry for entry in self.others if entry.suffix in suffixes)


def open_source(path: Path, out: Path, stack: ExitStack) -> Source:
    """List a folder, a zip archive or a single file. Archives close with `stack`."""
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    target = out.resolve()
    if path.resolve().is_relative_to(target):
        raise UsageError(f"{path} is part of {out}. Give --out another folder.")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in YAML_SUFFIXES:
        folder = path if path.is_dir() else path.parent
        name, entries = folder.resolve().name or "/", _list_folder(folder, target)
    elif suffix == ".zip":
        name, entries = path.stem, list_archive(path, stack)
    elif suffix in _MEDIA_SUFFIXES | TABLE_SUFFIXES | {".json"} or holds_image(path):
        name, entries = "", [file_entry(path.parent, path.name)]
    else:
        raise UsageError(
            f"{path}: give a folder, a zip archive, a photo, a video, a CSV table or a COCO JSON "
            "file. Unpack other archives first, and save spreadsheets as CSV."
        )
    source = Source(path, name, [], [])
    for entry in entries:
        (source.media if _is_media(entry) else source.others).append(entry)
    return source


def file_entry(folder: Path, path: str) -> Entry:
    file = folder / path
    return Entry(str(file.parent.resolve() / file.name), folder, path)


def _list_folder(folder: Path, target: Path) -> list[Entry]:
    real = folder.resolve()
    start = len(real.as_posix().rstrip("/")) + 1
    in_target = f"{target.as_posix()}/"
    files = (file.as_posix() for file in walk_files(real))
    return [
        Entry(str(Path(file)), folder, file[start:])
        for file in files
        if not file.startswith(in_target)
    ]


def _is_media(entry: Entry) -> bool:
    suffix = entry.suffix
    if suffix in _MEDIA_SUFFIXES or suffix in _LABEL_SUFFIXES:
        return suffix in _MEDIA_SUFFIXES
    return not entry.member and holds_image(Path(entry.location))
