"""What label files say about photos, in one form for all formats."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gunspot.dataset.importing.entries import Entry
from gunspot.media.boxes import Box

Format = Literal["coco", "voc", "csv", "yolo", "folders"]

MAX_LABEL_FILE_BYTES = 2**30
"""For a file that labels a whole set. COCO's largest has 450 MB."""


class Thing(NamedTuple):
    name: str
    box: Box | None = None


@dataclass(frozen=True, slots=True)
class Statement:
    """What one label file says of one photo. Naming nothing says that it shows no handgun."""

    photo: Entry
    things: tuple[Thing, ...] = ()
    canvas: tuple[float, float] | None = None
    """For boxes in pixels: the size of the image they were drawn on, or (0, 0) if unstated."""
    credit: str | None = None
    problem: str | None = None
    """Why the labels cannot be read, if so."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(thing.name for thing in self.things))


@dataclass(eq=False)
class Labels:
    """Statements that draw on one list of class names."""

    format: Format
    origin: str
    """The file or source, for messages."""
    names_things: bool
    """Whether names belong to things in a photo, and not to whole photos as "yes" does."""
    declared: tuple[str, ...] = ()
    """Class names that are listed, whether or not a photo uses them."""
    statements: list[Statement] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """Photos that are labelled but cannot be found."""
    problems: list[str] = field(default_factory=list)
    """Messages about labels that cannot be tied to one photo."""


def names_in(statements: Iterable[Statement]) -> set[str]:
    return {thing.name for statement in statements for thing in statement.things}


def corners(x1: float, y1: float, x2: float, y2: float) -> Box:
    """The box between two corners, whichever way it was dragged."""
    return Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))


def voc_box(x1: float, y1: float, x2: float, y2: float) -> Box:
    """Pascal VOC counts pixels from 1 and includes both ends."""
    box = corners(x1, y1, x2, y2)
    if 0 < box.x2 <= 1 and box.y2 <= 1:
        raise ValueError("the box must be in pixels, not in fractions of the image")
    return box._replace(x1=max(box.x1 - 1, 0), y1=max(box.y1 - 1, 0))
