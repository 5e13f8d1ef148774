"""Hard negatives from COCO: people holding other things, so "person" never comes to mean "gun"."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterable

from gunspot.dataset.importing.labels import Statement

HELD_THINGS = frozenset(
    {"cell phone", "remote", "hair drier", "scissors", "knife", "toothbrush", "fork", "spoon"}
    | {"bottle", "cup", "wine glass", "banana", "apple", "carrot", "hot dog", "sandwich", "donut"}
    | {"book", "umbrella", "handbag", "baseball bat", "tennis racket", "frisbee"}
)
# COCO does not say who holds what. A thing that is smaller than a person and lies partly within
# that person's box stands in for it.
_LEAST_SHARE_ON_PERSON = 0.25
_LEAST_PERSON_SHARE_OF_PHOTO = 0.04


def pick_people_holding(statements: Iterable[Statement], count: int) -> list[Statement]:
    """Up to `count` photos, taken in turn from each kind of thing.

    The order depends only on file names, so a larger count picks the same photos and more.
    """
    by_thing = defaultdict(list)
    for statement in statements:
        for name in held_things(statement):
            by_thing[name].append(statement)
    queues = [sorted(by_thing[name], key=_shuffled) for name in sorted(by_thing)]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*queues))
    return list({s.photo: s for s in in_turn if s is not None}.values())[:count]


def held_things(statement: Statement) -> set[str]:
    width, height = statement.canvas or (0, 0)
    least = _LEAST_PERSON_SHARE_OF_PHOTO * width * height
    boxed = [(name.lower(), box) for name, box in statement.things if box and box.area]
    people = [box for name, box in boxed if name == "person" and box.area >= least]
    return {
        name
        for name, box in boxed
        if name in HELD_THINGS
        for person in people
        if box.area < person.area and box.within(person).area >= _LEAST_SHARE_ON_PERSON * box.area
    }


def _shuffled(statement: Statement) -> bytes:
    return hashlib.sha256(statement.photo.name.encode("utf-8", "replace")).digest()
