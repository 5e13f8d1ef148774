"""What `find_copies` answers with."""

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
    """The same for people, such as "mirrored, cropped; 97% of the detail agrees"."""


@dataclass(frozen=True)
class Copies:
    groups: tuple[int, ...]
    """One number per photo, from 0. They follow from the content, not from the order given."""
    links: tuple[Link, ...]
    """Just enough links to hold each group together: one fewer than it has photos."""
