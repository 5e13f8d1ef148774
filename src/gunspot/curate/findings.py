"""What an audit answers with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

Kind = Literal[
    "unreadable",
    "shortcut",
    "label_conflict",
    "split_leak",
    "wrong_label",
    "duplicate",
    "unlabelled",
    "blank",
    "tiny",
    "blurry",
    "watermark",
    "drawing",
    "filter",
    "frame",
    "greyscale",
]
"""From what does most harm to a model or its test score, to what does least."""


@dataclass(frozen=True)
class Finding:
    kind: Kind
    paths: tuple[Path, ...]
    """One photo, or a group of copies. Empty for a shortcut, which is a fault of the whole set."""
    message: str
    doubt: float
    """From 0 to 1: how much the finding deserves a look. It ranks, and is no probability."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """The measurements behind it."""

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "paths": [str(path) for path in self.paths],
            "message": self.message,
            "doubt": round(self.doubt, 6),
            **self.details,
        }


@dataclass(frozen=True)
class Audit:
    photos: tuple[Path, ...]
    """Every file that was looked at, which leaves out those dropped in review."""
    findings: tuple[Finding, ...]
    """The most doubtful first."""
    label_doubt: Mapping[Path, float]
    """For each photo whose label could be checked, how far a model disagrees with it (0 to 1)."""
    skipped: tuple[str, ...] = ()
    """Checks that could not run on this set, each with its reason."""

    @cached_property
    def doubt(self) -> dict[Path, float]:
        """A figure from 0 to 1 for every photo: the order in which to review them."""
        # Doubt about a label that raised no finding ranks below most findings.
        doubt = {path: self.label_doubt.get(path, 0.0) / 2 for path in self.photos}
        for finding in self.findings:
            for path in finding.paths:
                doubt[path] = max(doubt[path], finding.doubt)
        return doubt


def doubt_from(margin: float) -> float:
    """0.5 for a flaw that just passes its limit, and up to 0.9: a wrong label does more harm."""
    return 0.5 + 0.4 * margin / (margin + 3)
