"""Links between photos, and the groups that they make."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from scipy.cluster.hierarchy import DisjointSet

LinkKind = Literal["identical", "name", "copy", "scene"]


@dataclass(frozen=True)
class Link:
    """Two photos that belong together, by their places in the list that was searched."""

    first: int
    second: int
    kind: LinkKind
    """`identical`: the same bytes. `name`: Roboflow made both from one file. `copy`: one picture,
    perhaps edited. `scene`: one view in which something moved or was covered."""
    evidence: str
    """The same for people, such as "97% of the detail matches, mirrored"."""


@dataclass(frozen=True)
class Copies:
    groups: tuple[int, ...]
    """One number per photo, from 0. They follow from the content, not from the order given."""
    links: tuple[Link, ...]
    """Just enough links to hold each group together: one fewer than it has photos."""


class Forest:
    """Groups of photos. It keeps only the links that joined two of them."""

    def __init__(self, count: int) -> None:
        self.links: list[Link] = []
        self._groups = DisjointSet(range(count))

    def add(self, links: Iterable[Link]) -> None:
        self.links += [link for link in links if self._groups.merge(link.first, link.second)]

    def joins(self, first: int, second: int) -> bool:
        return self._groups.connected(first, second)

    def roots(self) -> list[int]:
        """The first photo of each one's group."""
        first: dict[int, int] = {}
        return [first.setdefault(self._groups[photo], photo) for photo in self._groups]
