"""How well one trait of the files, with no look at what they show, tells the label.

A network learns whatever separates the classes. If every handgun photo came from one source and
every other photo from another, it can score well on the test split and know nothing about guns.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from gunspot.dataset.scan import Scanned

Severity = Literal["none", "notable", "severe"]

# Balanced accuracy that a trait must reach, and that it must be proven to exceed.
_LEVELS: tuple[tuple[Severity, float, float], ...] = (
    ("severe", 0.85, 0.7),
    ("notable", 0.65, 0.55),
)
_Z = 2.58  # One-sided 0.5% for each class, because several traits get a try.
_FOLDS = 5
_MOST_BINS = 16


class Shortcut(BaseModel):
    model_config = ConfigDict(frozen=True)

    feature: str
    accuracy: float
    """Balanced and out of fold, so 0.5 is chance however uneven the classes are."""
    auc: float
    severity: Severity
    """`severe`: a test score on these photos says little about finding handguns."""
    message: str


@dataclass(frozen=True)
class _Trait:
    name: str
    measure: Callable[[Scanned], float | str]
    show: Callable[[Scanned], str]
    remedy: str


_MIX_SOURCES = "Take both classes from the same sources"
_TRAITS = (
    _Trait(
        "size",
        lambda scan: scan.size[0] * scan.size[1],
        lambda scan: f"{scan.size[0]} x {scan.size[1]}",
        f"{_MIX_SOURCES}, or shrink all photos to one size.",
    ),
    _Trait(
        "aspect ratio",
        lambda scan: round(scan.size[0] / scan.size[1], 2),
        lambda scan: f"{scan.size[0] / scan.size[1]:.2f}:1",
        f"{_MIX_SOURCES}, or crop all photos to one shape.",
    ),
    _Trait(
        "JPEG quality",
        # Other formats say nothing here, and have a trait of their own.
        lambda scan: math.nan if scan.jpeg_quality is None else scan.jpeg_quality,
        lambda scan: str(scan.jpeg_quality),
        f"{_MIX_SOURCES}, or save all photos again at the lowest quality among them.",
    ),
    _Trait(
        "file format",
        lambda scan: scan.format,
        lambda scan: scan.format,
        f"{_MIX_SOURCES}: converting a JPEG keeps its artefacts.",
    ),
    _Trait(
        "sharpness",
        lambda scan: scan.sharpness,
        lambda scan: f"{scan.sharpness:.1f}",
        f"{_MIX_SOURCES}, or add sharp and soft photos to each.",
    ),
)


def find_shortcuts(
    scans: Sequence[Scanned], positive: Sequence[bool], groups: Sequence[int]
) -> list[Shortcut]:
    """One result for each trait, the most telling first. None unless both classes are there."""
    if len(set(positive)) < 2:
        return []
    order = sorted(range(len(scans)), key=lambda index: (scans[index].digest, positive[index]))
    photos = [scans[index] for index in order]
    labels = np.asarray(positive, bool)[order]
    group_of = np.asarray(groups)[order]
    folds = _folds(labels, group_of)
    found = [_judge(trait, photos, labels, group_of, folds) for trait in _TRAITS]
    return sorted(found, key=lambda shortcut: -shortcut.accuracy)


def _folds(labels: NDArray[np.bool_], groups: NDArray[np.intp]) -> NDArray[np.intp]:
    """Deal whole groups to the folds, one class after the other."""
    _, first, group_index = np.unique(groups, return_index=True, return_inverse=True)
    turn = np.lexsort((first, labels[first])).argsort()
    return turn[group_index] % _FOLDS


def _judge(
    trait: _Trait,
    scans: Sequence[Scanned],
    labels: NDArray[np.bool_],
    groups: NDArray[np.intp],
    folds: NDArray[np.intp],
) -> Shortcut:
    values = np.array([trait.measure(scan) for scan in scans])
    known = values == values  # False for NaN.
    ranks = np.unique(values, return_inverse=True)[1]
    scores = np.zeros(len(scans))
    for fold in range(_FOLDS):
        learn, held = known & (folds != fold), known & (folds == fold)
        scores[held] = _log_odds(ranks[learn], labels[learn], ranks[held])

    credit = (np.sign(scores) * np.where(labels, 1, -1) + 1) / 2  # A tie earns a half.
    recalls = [(credit[side].mean(), len(np.unique(groups[side]))) for side in (labels, ~labels)]
    accuracy = float(np.mean([recall for recall, _ in recalls]))
    proven = np.mean([_lower_bound(recall, count) for recall, count in recalls])
    reached = (level for level, seen, sure in _LEVELS if accuracy >= seen and proven > sure)
    severity: Severity = next(reached, "none")

    message = (
        f"{trait.name[0].upper()}{trait.name[1:]} alone tells the classes apart with "
        f"{accuracy:.0%} balanced accuracy, where chance is 50%."
    )
    if severity != "none":
        handgun, other = (
            trait.show(scans[_median_photo(ranks, side & known)]) for side in (labels, ~labels)
        )
        if handgun != other:
            message += f" Typical values: {handgun} with a handgun, {other} without."
        if severity == "severe":
            message += " A model can score well on these photos without ever finding a gun."
        message += f" {trait.remedy}"
    elif accuracy >= _LEVELS[-1][1]:
        message += " With so few independent photos, that may be luck."
    auc = _auc(scores[labels], scores[~labels])
    return Shortcut(
        feature=trait.name, accuracy=accuracy, auc=auc, severity=severity, message=message
    )


def _log_odds(
    ranks: NDArray[np.intp], labels: NDArray[np.bool_], asked: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Compare the two classes' histograms. Unlike a threshold, that sees "square against both
    wide and tall"."""
    classes = ranks[labels], ranks[~labels]
    smaller = min(map(len, classes))
    if not smaller:
        return np.zeros(len(asked))
    # Each class sets edges of its own, so that a rare class is resolved as well as a common one.
    steps = np.linspace(0, 1, min(_MOST_BINS, math.isqrt(smaller) // 2 + 1) + 1)
    edges = np.unique([np.quantile(side, steps, method="nearest") for side in classes])

    def bins(of: NDArray[np.intp]) -> NDArray[np.intp]:
        # A value on an edge gets a bin to itself: that is where a source's one setting shows.
        return np.searchsorted(edges, of, "left") + np.searchsorted(edges, of, "right")

    def shares(side: NDArray[np.intp]) -> NDArray[np.float64]:
        own = np.bincount(bins(side), minlength=2 * len(edges) + 1) / len(side)
        # A little from the neighbours decides the bins that no photo fell into.
        distance = np.abs(np.subtract.outer(np.arange(len(own)), np.arange(len(own))))
        return own + 0.5**distance @ own / smaller

    return np.log(shares(classes[0]) / shares(classes[1]))[bins(asked)]


def _lower_bound(rate: float, count: int) -> float:
    """Wilson's. Copies are no new evidence, so `count` is of groups."""
    spread = _Z * math.sqrt(rate * (1 - rate) / count + (_Z / count) ** 2 / 4)
    return (rate + _Z**2 / (2 * count) - spread) / (1 + _Z**2 / count)


def _auc(positives: NDArray[np.float64], negatives: NDArray[np.float64]) -> float:
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(
        ordered, positives, "right"
    )
    return float(below.mean() / (2 * len(ordered)))


def _median_photo(ranks: NDArray[np.intp], among: NDArray[np.bool_]) -> int:
    places = np.flatnonzero(among)
    return int(places[np.argsort(ranks[places], kind="stable")[len(places) // 2]])
