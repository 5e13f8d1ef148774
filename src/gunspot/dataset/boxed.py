"""A data set for a detector: several folders, of classes or of frames, with their boxes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.progress import log
from gunspot.dataset.load import Dataset, join_groups, load_dataset, survey
from gunspot.dataset.photos import Photo, SetAside
from gunspot.dataset.split import Member, assign_splits
from gunspot.media.classes import SPLITS, Split, matching_folders
from gunspot.media.frames import WITH_GUN, gun_boxes, has_class_folders, list_frames, sequences

_ONE_SCENE = 0.5


def load_boxed(
    roots: Sequence[Path],
    positive: Sequence[str] = (),
    seed: int = 0,
    earlier: Mapping[str, Split] | None = None,
) -> Dataset:
    """Each folder is split by itself. Photos that an `earlier` run knew stay in their splits."""
    if len({root.resolve() for root in roots}) < len(roots):
        raise UsageError("A folder of photos is named twice.")
    photos: list[Photo] = []
    set_aside: list[SetAside] = []
    for root, source in zip(roots, _source_names(roots), strict=True):
        part = (
            _classes(root, positive, seed)
            if has_class_folders(root, positive)
            else _frames(root, seed)
        )
        prefix, first_group = (
            f"{source}/" * (len(roots) > 1),
            len(photos) and max(p.group for p in photos) + 1,
        )
        photos += [
            replace(p, name=prefix + p.name, group=first_group + p.group, source=source)
            for p in part.photos
        ]
        set_aside += [replace(file, name=prefix + file.name) for file in part.set_aside]
    photos = _settled(photos, earlier or {})
    if any(photo.boxes for photo in photos):
        unboxed = [photo for photo in photos if photo.positive and not photo.boxes]
        set_aside += [SetAside(photo.name, "a handgun photo with no box") for photo in unboxed]
        photos = [photo for photo in photos if photo.boxes or not photo.positive]
        _check_enough(roots, photos)
    return Dataset(roots[0], photos, set_aside, [])


def _source_names(roots: Sequence[Path]) -> list[str]:
    names = [root.resolve().name for root in roots]
    return [f"{name}-{i}" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]


def _classes(root: Path, positive: Sequence[str], seed: int) -> Dataset:
    folders = [path.name for path in root.glob("*/")] + [path.name for path in root.glob("*/*/")]
    dataset = load_dataset(root, [n for n in positive if matching_folders(folders, [n])], seed)
    handguns = [photo.path for photo in dataset.photos if photo.positive]
    boxes = dict(zip(handguns, gun_boxes(handguns), strict=True))
    return replace(
        dataset, photos=[replace(p, boxes=boxes.get(p.path, ())) for p in dataset.photos]
    )


def _frames(root: Path, seed: int) -> Dataset:
    found = survey(root, list_frames(root))
    if not found.files:
        raise GunspotError(f"{root}: none of its photos can be read.")
    known = sequences([file.name for file in found.files])
    if known[0] is None:
        log.warning(
            "%s shows no sequences, so only frames that look alike stay in one split. Put each "
            "sequence in a folder of its own, or the figures will flatter the model.",
            root,
        )
    groups = join_groups(found.groups, known)
    if known[0] is not None and max(Counter(groups).values()) > _ONE_SCENE * len(groups):
        # All frames of a fixed camera look like copies of each other, and could not be split.
        groups = join_groups(range(len(known)), known)
    members = [
        Member(scanned.digest, file.folder, group, file.given_split)
        for file, scanned, group in zip(found.files, found.scans, groups, strict=True)
    ]
    splits, boxes = assign_splits(members, seed), gun_boxes([file.path for file in found.files])
    photos = [
        Photo(
            *(file.path, file.name, member.digest, file.folder, file.folder == WITH_GUN),
            *(member.group, splits[member.group]),
            boxes=own if file.folder == WITH_GUN else (),
            frame=True,
        )
        for file, member, own in zip(found.files, members, boxes, strict=True)
    ]
    return Dataset(root, photos, [*found.unreadable, *found.dropped], [])


def _settled(photos: list[Photo], earlier: Mapping[str, Split]) -> list[Photo]:
    """Join groups that share a file, and give each the most trained-on split of its photos."""
    groups = join_groups([photo.group for photo in photos], [photo.digest for photo in photos])
    claims: dict[int, tuple[bool, int]] = {}
    for photo, group in zip(photos, groups, strict=True):
        claim = photo.digest not in earlier, SPLITS.index(earlier.get(photo.digest, photo.split))
        claims[group] = min(claims.get(group, claim), claim)
    return [
        replace(photo, group=group, split=SPLITS[claims[group][1]])
        for photo, group in zip(photos, groups, strict=True)
    ]


def _check_enough(roots: Sequence[Path], photos: list[Photo]) -> None:
    boxed = Counter(photo.split for photo in photos if photo.boxes)
    for split in SPLITS:
        if not boxed[split]:
            groups = len({photo.group for photo in photos if photo.boxes})
            raise GunspotError(
                f"{', '.join(map(str, roots))}: no photo with a box is left for the {split} split. "
                f"There are {boxed.total()}, from {groups} scene(s) or sequence(s), and each "
                "of the three splits needs its own."
            )
