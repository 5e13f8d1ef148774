"""Look at every photo of a folder, and list what a curator should see."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import get_args

from gunspot.base.errors import GunspotError
from gunspot.base.workers import Threads
from gunspot.curate.appearance import appearance_findings
from gunspot.curate.content import check_content
from gunspot.curate.findings import Audit, Finding, Kind
from gunspot.curate.groups import group_findings
from gunspot.dataset.load import Survey, survey
from gunspot.dataset.shortcuts import find_shortcuts
from gunspot.media.classes import LabelledFile, list_labelled, positive_folders, recognise_positive
from gunspot.media.images import decoding_once
from gunspot.media.listing import list_images

__all__ = ["Audit", "Finding", "audit"]


@decoding_once()
def audit(photos: str | os.PathLike[str], *, positive: Sequence[str] = ()) -> Audit:
    """Audit the folder `photos`, as the choices made in review leave it. Nothing in it changes.

    It may hold any number of class folders, or none. `positive` names those with handguns, where
    their names do not say so.
    """
    root = Path(photos)
    files = _list_photos(root)
    named = [positive] if isinstance(positive, str) else positive
    _handgun_folders(files, named)  # Refuses a wrong name before the long part.
    found = survey(root, files)
    handguns = _handgun_folders([*files, *found.files], named)
    # Both checks feed the same workers: one needs the GIL often and the other seldom.
    with closing(Threads()) as background, closing(Threads()) as workers:
        checking = background.submit(check_content, found, handguns, workers)
        appearance = list(appearance_findings(found.scans, workers))
        content = checking.result()
    unreadable = [
        Finding("unreadable", (root / file.name,), f"Cannot be read: {file.reason}.", 1.0)
        for file in found.unreadable
    ]
    findings = [
        *unreadable,
        *_shortcuts(found, handguns),
        *_unlabelled(found),
        *group_findings(found),
        *appearance,
        *content.findings,
    ]
    harm = {kind: rank for rank, kind in enumerate(get_args(Kind))}
    findings.sort(key=lambda finding: (-finding.doubt, harm[finding.kind], finding.paths))
    paths = [*(file.path for file in found.files), *(finding.paths[0] for finding in unreadable)]
    return Audit(tuple(paths), tuple(findings), content.label_doubt, tuple(content.skipped))


def _list_photos(root: Path) -> list[LabelledFile]:
    """Every photo. One that lies in no class folder has "" for its class."""
    try:
        labelled, loose = list_labelled(root)
    except GunspotError:
        if not root.is_dir():
            raise
        labelled, loose = [], list_images(root)
    if not labelled and not loose:
        raise GunspotError(f"{root}: no photos in this folder.")
    return labelled + [LabelledFile(p, p.relative_to(root).as_posix(), "", None) for p in loose]


def _handgun_folders(files: Sequence[LabelledFile], named: Sequence[str]) -> frozenset[str]:
    folders = {file.folder for file in files} - {""}
    return positive_folders(folders, named) if named else recognise_positive(folders)


def _unlabelled(found: Survey) -> Iterator[Finding]:
    if any(file.folder for file in found.files):
        for file in found.files:
            if not file.folder:
                yield Finding("unlabelled", (file.path,), "In no class folder.", 0.6)


def _shortcuts(found: Survey, handguns: Collection[str]) -> Iterator[Finding]:
    rows = [row for row, file in enumerate(found.files) if file.folder]
    scans, groups = [found.scans[row] for row in rows], [found.groups[row] for row in rows]
    folders = [found.files[row].folder for row in rows]
    # Where it is unclear which class is the handguns, each stands against the rest in turn.
    names = sorted(set(folders))
    sides = (
        [handguns] if handguns else [[name] for name in (names[:1] if len(names) == 2 else names)]
    )
    for side in sides:
        for shortcut in find_shortcuts(scans, [folder in side for folder in folders], groups):
            if shortcut.severity == "none":
                continue
            message = shortcut.message
            if not handguns:
                message = (
                    f"The {shortcut.feature} alone tells {' '.join(side)} from the other photos "
                    f"with {shortcut.accuracy:.0%} balanced accuracy, where chance is 50%."
                )
            details = shortcut.model_dump(exclude={"message"})
            yield Finding("shortcut", (), message, shortcut.accuracy, details)
