"""From a folder to a data set: list, scan, obey the curator's choices, group copies, split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gunspot.base.errors import GunspotError, ImageError
from gunspot.dataset.choices import read_choices
from gunspot.dataset.copies import find_copies
from gunspot.dataset.importing.manifest import read_scenes
from gunspot.dataset.photos import Photo, SetAside
from gunspot.dataset.scan import Scanned, scan
from gunspot.dataset.shortcuts import Shortcut, find_shortcuts
from gunspot.dataset.split import Member, assign_splits
from gunspot.media.classes import SPLITS, LabelledFile, list_labelled, positive_folders


@dataclass(frozen=True)
class Survey:
    """The readable photos that the curator has not dropped. The three lists run in parallel."""

    files: list[LabelledFile]
    scans: list[Scanned]
    groups: list[int]
    unreadable: list[SetAside]
    dropped: list[SetAside]


@dataclass(frozen=True)
class Dataset:
    root: Path
    photos: list[Photo]
    set_aside: list[SetAside]
    shortcuts: list[Shortcut]


def survey(root: Path, files: Sequence[LabelledFile]) -> Survey:
    """Scan `files` of the photo folder `root`, apply its curation choices and group the copies."""
    choices = read_choices(root)
    kept, scans, unreadable, dropped = [], [], [], []
    for file, scanned in zip(files, scan([file.path for file in files]), strict=True):
        if isinstance(scanned, ImageError):
            unreadable.append(SetAside(file.name, scanned.reason))
            continue
        choice = choices.get(scanned.digest)
        if choice and choice.action == "drop":
            dropped.append(SetAside(file.name, "dropped in review"))
            continue
        if choice and choice.action == "relabel" and choice.folder:
            file = replace(file, folder=choice.folder)
        kept.append(file)
        scans.append(scanned)
    scenes = read_scenes(root)
    groups = join_groups(find_copies(scans).groups, [scenes.get(s.digest) for s in scans])
    return Survey(kept, scans, groups, unreadable, dropped)


def load_dataset(root: Path, positive: Sequence[str] = (), seed: int = 0) -> Dataset:
    """The photos of `root`, labelled and split. `positive` names the handgun folders."""
    files, loose = list_labelled(root)
    _handgun_folders(root, files, positive)  # Asks about unclear names before the long part.
    found = survey(root, files)
    set_aside = [
        *(SetAside(path.relative_to(root).as_posix(), "not in a class folder") for path in loose),
        *found.unreadable,
        *found.dropped,
    ]
    handguns = _handgun_folders(root, [*files, *found.files], positive)
    members = [
        Member(scanned.digest, file.folder, group, file.given_split)
        for file, scanned, group in zip(found.files, found.scans, found.groups, strict=True)
    ]
    splits = assign_splits(members, seed)
    given = {(member.group, member.given) for member in members}
    photos, scans = [], []
    for file, scanned, group in zip(found.files, found.scans, found.groups, strict=True):
        split = splits[group]
        if file.given_split not in (None, split) and (group, split) in given:
            set_aside.append(SetAside(file.name, f"a copy of a photo in the {split} folder"))
            continue
        is_handgun = file.folder in handguns
        photos.append(
            Photo(file.path, file.name, scanned.digest, file.folder, is_handgun, group, split)
        )
        scans.append(scanned)
    _check_enough(root, photos, set_aside)
    shortcuts = find_shortcuts(scans, [p.positive for p in photos], [p.group for p in photos])
    return Dataset(root, photos, set_aside, shortcuts)


def _handgun_folders(
    root: Path, files: Sequence[LabelledFile], named: Sequence[str]
) -> frozenset[str]:
    folders = {file.folder for file in files}
    if len(folders) < 2:
        raise GunspotError(
            f"{root}: only one class folder has photos ({', '.join(folders)}). Training needs "
            "photos with and without handguns, such as handgun/ and no_handgun/."
        )
    return positive_folders(folders, named)


def join_groups(copies: Sequence[int], scenes: Sequence[str | None]) -> list[int]:
    """Merge the groups of copies that share a known scene."""
    if all(scene is None for scene in scenes):
        return [int(group) for group in copies]
    first: dict[object, int] = {}
    links = [
        (index, first.setdefault(key, index))
        for index, keys in enumerate(zip(copies, scenes, strict=True))
        for key in keys
        if key is not None
    ]
    graph = coo_array((np.ones(len(links)), tuple(np.array(links).T)), shape=(len(copies),) * 2)
    return connected_components(graph, directed=False)[1].tolist()


def _check_enough(root: Path, photos: list[Photo], set_aside: list[SetAside]) -> None:
    counts = Counter((photo.split, photo.positive) for photo in photos)
    for positive, kind in ((True, "with a handgun"), (False, "without a handgun")):
        for split in SPLITS:
            if counts[split, positive]:
                continue
            members = [photo for photo in photos if photo.positive == positive]
            example = f", such as {set_aside[0].name} ({set_aside[0].reason})" if set_aside else ""
            raise GunspotError(
                f"{root}: too few photos {kind}: none is left for the {split} split. There are "
                f"{len(members)}, in {len({photo.group for photo in members})} group(s) of copies, "
                f"and {len(set_aside)} file(s) were set aside{example}. Each class needs at least "
                "3 different photos, one per split, and 50 or more for figures that mean much."
            )
