"""From scanned photos to groups: the same bytes first, then pixels, then Roboflow's names."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace

from gunspot.base.cache import Cache
from gunspot.dataset.copies.links import Copies, Forest, Link, LinkKind
from gunspot.dataset.copies.search import link_by_pixels
from gunspot.dataset.scan import SCAN_VERSION, Scanned

_SEARCH_VERSION = 4  # Raise it with any change that could give other links.
_ROBOFLOW_NAME = re.compile(r"(.+)\.rf\.[0-9A-Za-z]+\.\w+", re.DOTALL)


def find_copies(scans: Sequence[Scanned]) -> Copies:
    """Group the photos that must not lie in different splits. The order given has no effect."""
    order = sorted(range(len(scans)), key=lambda index: (scans[index].digest, scans[index].path))
    photos = [scans[index] for index in order]
    forest = Forest(len(photos))
    forest.add(_link_equal([photo.digest for photo in photos], "identical", "the same bytes"))
    distinct = sorted(set(forest.roots()))
    forest.add(_renumbered(_cached_links([photos[index] for index in distinct]), distinct))
    sources = [_roboflow_source(photo) for photo in photos]
    forest.add(_link_equal(sources, "name", "Roboflow named both after one file"))

    roots = forest.roots()
    numbers = {root: number for number, root in enumerate(sorted(set(roots)))}
    groups = tuple(numbers[root] for _, root in sorted(zip(order, roots, strict=True)))
    return Copies(groups, tuple(_renumbered(forest.links, order)))


def _link_equal(keys: Sequence[str | None], kind: LinkKind, evidence: str) -> Iterator[Link]:
    first: dict[str, int] = {}
    for index, key in enumerate(keys):
        if key is not None and first.setdefault(key, index) != index:
            yield Link(first[key], index, kind, evidence)


def _roboflow_source(photo: Scanned) -> str | None:
    named = _ROBOFLOW_NAME.fullmatch(photo.path.name)
    return named[1] if named else None


def _cached_links(photos: Sequence[Scanned]) -> list[Link]:
    key = hashlib.sha256("".join(photo.digest for photo in photos).encode()).hexdigest()
    with Cache(f"copies-{SCAN_VERSION}-{_SEARCH_VERSION}") as cache:
        for _, stored in cache.get([key]):
            return [Link(*row) for row in json.loads(stored)]
        links = link_by_pixels(photos)
        cache.put(key, json.dumps([astuple(link) for link in links]).encode())
        return links


def _renumbered(links: Sequence[Link], numbers: Sequence[int]) -> list[Link]:
    return [replace(link, first=numbers[link.first], second=numbers[link.second]) for link in links]
