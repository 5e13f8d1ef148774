"""Join the audit's findings with the photos of a folder, the dropped ones included."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from gunspot.base.errors import ImageError
from gunspot.curate.findings import Audit
from gunspot.curate.review.board import Board
from gunspot.curate.review.cases import Listed, Note
from gunspot.dataset.scan import Scanned, scan
from gunspot.media.classes import LabelledFile, list_labelled

_PHOTOS_PER_SCAN = 4096
"""A scan carries a thumbnail, which the review does not need to hold."""
_EXAMPLES = 5


def gather(root: Path, audit: Audit) -> Board:
    files, loose = list_labelled(root)
    copies = DisjointSet(file.path for file in files)
    notes = defaultdict(list)
    for finding in audit.findings:
        paths = [path for path in finding.paths if path in copies]
        note = Note(finding.kind, finding.message)
        for path in paths:
            notes[path].append(note)
            copies.merge(paths[0], path)
    listed, unreadable = [], []
    for file, scanned in zip(files, _scans(files), strict=True):
        if isinstance(scanned, ImageError):
            unreadable.append(file.path)
            continue
        listed.append(
            Listed(
                path=file.path,
                name=file.name,
                folder=file.folder,
                digest=scanned.digest,
                size=scanned.size,
                file_bytes=scanned.file_bytes,
                group=copies[file.path],
                doubt=audit.doubt.get(file.path, 0.0),
                notes=tuple(notes.get(file.path, ())),
            )
        )
    notices = [
        *(finding.message for finding in audit.findings if not finding.paths),
        *_left_out("Cannot be read", unreadable, root),
        *_left_out("In no class folder", loose, root),
        *(f"Not checked. {reason}" for reason in audit.skipped),
    ]
    return Board(root, listed, notices)


def _scans(files: Sequence[LabelledFile]) -> Iterator[Scanned | ImageError]:
    for start in range(0, len(files), _PHOTOS_PER_SCAN):
        yield from scan([file.path for file in files[start : start + _PHOTOS_PER_SCAN]])


def _left_out(why: str, paths: list[Path], root: Path) -> Iterator[str]:
    if paths:
        names = ", ".join(path.relative_to(root).as_posix() for path in paths[:_EXAMPLES])
        more = f" and {len(paths) - _EXAMPLES:,} more" if len(paths) > _EXAMPLES else ""
        yield f"{why}, so left out here and in training: {names}{more}."
