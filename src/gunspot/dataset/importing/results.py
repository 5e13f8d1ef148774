"""What an import did."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gunspot.dataset.importing.names import ClassFolder

Status = Literal["added", "present", "ignored", "skipped"]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one photo or frame, or of a file that could not be used."""

    path: str
    status: Status
    """`present`: the set already had it. `ignored`: left out on request. `skipped`: at fault."""
    label: ClassFolder | None = None
    name: str | None = None
    """Its path in the set."""
    boxes: int = 0
    seconds: float | None = None
    reason: str | None = None
    """Why it was left out, or a warning about a photo that was not."""


@dataclass(frozen=True)
class NameCount:
    """How one of a source's class names was understood."""

    source: str
    name: str
    label: ClassFolder
    photos: int


@dataclass(frozen=True)
class Imported:
    out: Path
    outcomes: list[Outcome] = field(default_factory=list)
    names: list[NameCount] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """About whole sources. Those about single photos are in their outcomes."""

    def having(self, status: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == status]

    @property
    def added(self) -> dict[str, int]:
        """New photos per class."""
        return dict(Counter(str(outcome.label) for outcome in self.having("added")))


def left_out(path: object, reason: object, status: Status = "skipped") -> Outcome:
    return Outcome(str(path), status, reason=str(reason).removeprefix(f"{path}: "))
