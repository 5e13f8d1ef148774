"""A 70/15/15 split, stratified by class folder, in which a group of copies is never divided."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from gunspot.media.classes import SPLITS, Split

SHARES: dict[Split, float] = {"train": 0.70, "val": 0.15, "test": 0.15}
_LARGE_SHARE = 0.03
"""Groups above this share of their class are placed first, while there is still room for them."""


@dataclass(frozen=True)
class Member:
    digest: str
    folder: str
    group: int
    given: Split | None = None


def assign_splits(members: Sequence[Member], seed: int = 0) -> dict[int, Split]:
    """The split of each group. It follows from content and seed, never from names or order.

    Given splits stand, and any that is missing is cut from the training photos. A group that was
    given several goes to the most held-out one; the caller leaves out its other members.
    """
    groups: dict[int, list[Member]] = defaultdict(list)
    for member in members:
        groups[member.group].append(member)
    given = {member.given for member in members if member.given}
    all_given = all(member.given for member in members)
    open_splits = [
        split for split in SPLITS if split == "train" or not all_given or split not in given
    ]

    placed: dict[int, Split] = {}
    free: dict[str, list[list[Member]]] = defaultdict(list)
    for number, group in groups.items():
        claims = {member.given for member in group}
        fixed = next((split for split in reversed(SPLITS) if split in claims), None)
        if fixed and (fixed != "train" or given >= set(SPLITS)):
            placed[number] = fixed
        else:
            folders = Counter(member.folder for member in group)
            free[max(sorted(folders), key=folders.__getitem__)].append(group)
    for class_groups in free.values():
        placed |= _deal(class_groups, open_splits, seed)
    return placed


def _deal(groups: list[list[Member]], splits: list[Split], seed: int) -> dict[int, Split]:
    """Deal one class's groups, in seeded order, each to the split that lacks the most photos."""
    total = sum(len(group) for group in groups)

    def order(group: list[Member]) -> tuple[int, bytes]:
        size = len(group) if len(group) > _LARGE_SHARE * total else 0
        first = min(member.digest for member in group)
        return -size, hashlib.sha256(f"{seed} {first}".encode()).digest()

    scale = total / sum(SHARES[split] for split in splits)
    lacking = {split: SHARES[split] * scale for split in splits}
    empty = list(splits)
    placed = {}
    for index, group in enumerate(sorted(groups, key=order)):
        must_fill = len(groups) - index <= len(empty)
        split = max(empty if must_fill else splits, key=lacking.__getitem__)
        placed[group[0].group] = split
        lacking[split] -= len(group)
        if split in empty:
            empty.remove(split)
    return placed
