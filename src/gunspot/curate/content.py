"""Checks on what photos show. They share the backbone's cached features with `tune`."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gunspot.base.errors import GunspotError
from gunspot.base.workers import Workers
from gunspot.curate.appearance import shows_something
from gunspot.curate.findings import Finding, doubt_from
from gunspot.curate.heads import head_scores
from gunspot.curate.labels import FEWEST_GROUPS, label_doubts
from gunspot.dataset.load import Survey
from gunspot.dataset.scan import Scanned

BACKBONE = "mobilenetv3_large_100.ra_in1k"
WRONG_LABEL_DOUBT = 2 / 3
DRAWING_SCORE = -1.0


@dataclass(frozen=True)
class Content:
    findings: list[Finding] = field(default_factory=list)
    label_doubt: dict[Path, float] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)


def check_content(found: Survey, handguns: Collection[str], workers: Workers) -> Content:
    """Find drawings and wrong labels. With no `handguns` folders, each folder is its own class."""
    kept = [index for index, scanned in enumerate(found.scans) if shows_something(scanned)]
    if not kept:
        return Content()
    scans = [found.scans[index] for index in kept]
    try:
        features = backbone_features(scans, workers)
    except GunspotError as error:  # Such as no network for the download. The rest is still useful.
        return Content(skipped=[f"Drawings and wrong labels: {error}"])
    classes = _class_names([found.files[index].folder for index in kept], handguns)
    content = _check_labels(scans, features, classes, [found.groups[index] for index in kept])
    content.findings.extend(drawing_findings(scans, features))
    return content


def backbone_features(
    scans: Sequence[Scanned], workers: Workers | None = None
) -> NDArray[np.float32]:
    # PyTorch takes seconds to import, which a wrong call should not wait for.
    from gunspot.models.activations import activations
    from gunspot.models.spec import NetworkSpec

    return activations(NetworkSpec(backbone=BACKBONE), scans, workers)


def drawing_findings(scans: Sequence[Scanned], features: NDArray[np.float32]) -> Iterator[Finding]:
    margins = head_scores("drawings", features) - DRAWING_SCORE
    for scanned, margin in zip(scans, margins.tolist(), strict=True):
        if margin > 0:
            message = "It looks drawn or made by a computer."
            yield Finding("drawing", (scanned.path,), message, doubt_from(margin))


def _class_names(folders: Sequence[str], handguns: Collection[str]) -> list[str]:
    """Handguns against the rest, as `tune` sees them: a rifle among the knives harms nothing."""
    if not handguns:
        return list(folders)
    named = sorted(set(folders) - {""})
    side = {
        is_handgun: " or ".join(name for name in named if (name in handguns) == is_handgun)
        for is_handgun in (True, False)
    }
    return [folder and side[folder in handguns] for folder in folders]


def _check_labels(
    scans: Sequence[Scanned],
    features: NDArray[np.float32],
    classes: Sequence[str],
    groups: Sequence[int],
) -> Content:
    sizes = Counter(name for name, _ in set(zip(classes, groups, strict=True)) if name)
    names = sorted(name for name, size in sizes.items() if size >= FEWEST_GROUPS)
    enough = f"{FEWEST_GROUPS} different photos"
    if len(names) < 2:
        return Content(skipped=[f"Wrong labels: that takes two classes of at least {enough}."])
    content = Content()
    if small := sorted(set(sizes) - set(names)):
        content.skipped.append(f"Wrong labels in {', '.join(small)}: fewer than {enough}.")
    number = {name: index for index, name in enumerate(names)}
    rows = [row for row, name in enumerate(classes) if name in number]
    if len(rows) < len(features):  # A copy takes 5 kB a photo.
        features = features[rows]
    doubts, others = label_doubts(
        features, [number[classes[row]] for row in rows], [groups[row] for row in rows]
    )
    for row, doubt, other in zip(rows, doubts.tolist(), others, strict=True):
        path = scans[row].path
        content.label_doubt[path] = doubt
        if doubt > WRONG_LABEL_DOUBT:
            message = f"Labelled {classes[row]}, but it looks more like {names[other]}."
            details = {"label": classes[row], "suggested": names[other]}
            content.findings.append(Finding("wrong_label", (path,), message, doubt, details))
    return content
