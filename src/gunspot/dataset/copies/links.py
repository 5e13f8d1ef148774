"""Links between photos, and the groups that they make."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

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
    """Union-find over photos. It keeps only the links that joined two groups."""

    def __init__(self, count: int) -> None:
        self.links: list[Link] = []
        self._parents = list(range(count))

    def add(self, links: Iterable[Link]) -> None:
        for link in links:
            low, high = sorted((self.root(link.first), self.root(link.second)))
            if low != high:
                self._parents[high] = low
                self.links.append(link)

    def root(self, photo: int) -> int:
        """The first photo of this one's group."""
        parents = self._parents
        while parents[photo] != photo:
            parents[photo] = parents[parents[photo]]
            photo = parents[photo]
        return photo

    def roots(self) -> list[int]:
        return [self.root(photo) for photo in range(len(self._parents))]
