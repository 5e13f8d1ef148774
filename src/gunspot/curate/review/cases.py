"""What is put before the reviewer: photos, joined into cases of copies, most doubtful first."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

MAX_PHOTOS_PER_CASE = 12
"""More would be too small to judge. A larger group becomes several cases in a row."""


@dataclass(frozen=True, slots=True)
class Note:
    kind: str
    message: str


@dataclass(frozen=True, slots=True)
class Listed:
    """One readable file, with what the audit made of it."""

    path: Path
    name: str
    folder: str
    digest: str
    size: tuple[int, int]
    file_bytes: int
    group: Hashable
    doubt: float = 0.0
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, slots=True)
class Item:
    """The files of one content. A choice is keyed by content, so they can only share one."""

    files: tuple[Listed, ...]

    @property
    def digest(self) -> str:
        return self.files[0].digest

    @property
    def folders(self) -> list[str]:
        return sorted({file.folder for file in self.files})

    @property
    def doubt(self) -> float:
        return max(file.doubt for file in self.files)

    @property
    def notes(self) -> list[Note]:
        return list(dict.fromkeys(note for file in self.files for note in file.notes))


@dataclass(frozen=True, slots=True)
class Case:
    items: tuple[Item, ...]
    group_size: int


def make_cases(files: Iterable[Listed]) -> list[Case]:
    by_digest = defaultdict(list)
    for file in files:
        by_digest[file.digest].append(file)
    by_group = defaultdict(list)
    for same in by_digest.values():
        by_group[same[0].group].append(Item(tuple(same)))
    cases = []
    for group in sorted(by_group.values(), key=lambda items: min(map(_by_doubt, items))):
        group.sort(key=_by_doubt)
        for start in range(0, len(group), MAX_PHOTOS_PER_CASE):
            # The largest copy comes first: it is the one that people mostly keep.
            items = sorted(group[start : start + MAX_PHOTOS_PER_CASE], key=_by_size)
            cases.append(Case(tuple(items), len(group)))
    return cases


def _by_doubt(item: Item) -> tuple[float, str]:
    return -item.doubt, item.files[0].name


def _by_size(item: Item) -> tuple[int, int]:
    file = item.files[0]
    return -file.size[0] * file.size[1], -file.file_bytes
