"""Measure a model on a folder of labelled photos."""

import csv
import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gunspot.base.errors import GunspotError
from gunspot.base.progress import log
from gunspot.media.boxes import Box, label_path
from gunspot.media.classes import (
    LabelledFile,
    list_labelled,
    matching_folders,
    names_no_handgun,
    positive_folders,
    recognise_positive,
)
from gunspot.media.frames import WITH_GUN, gun_boxes, has_class_folders, list_frames, sequences
from gunspot.media.images import read_file
from gunspot.media.listing import list_images
from gunspot.metrics.curves import Labels, Scores
from gunspot.metrics.detection import Boxes, BoxEvaluation, evaluate_boxes
from gunspot.metrics.evaluation import Evaluation, evaluate_scores
from gunspot.runtime.card import Features, ModelCard
from gunspot.runtime.detections import Detection
from gunspot.runtime.model import Model, ModelSource, Prediction, load

SPLIT_FILE = "split.csv"

_Searched = Sequence[tuple[Detection, Features | None]]


@dataclass(frozen=True)
class Measurement(Evaluation):
    unreadable: list[Prediction]
    seen_in_tuning: int | None
    """How many of the photos the model was trained or chosen on. None away from its run folder."""
    synthetic: bool
    boxes: BoxEvaluation | None = None
    """For a detector, where the true boxes are known."""


@dataclass(frozen=True)
class Examined:
    """Per photo, in its pixels: the true boxes, and all that a detector found."""

    truth: list[Boxes]
    found: list[Boxes]
    features: list[Features | None]

    @property
    def best_scores(self) -> Scores:
        return np.array([boxes[:, 4].max(initial=0) for boxes in self.found])

    def part(self, indices: Sequence[int]) -> "Examined":
        columns: Sequence[Sequence[Any]] = self.truth, self.found, self.features
        return Examined(*([column[i] for i in indices] for column in columns))

    def photo_scores(self, card: ModelCard) -> Scores:
        """What `predict` gives."""
        return np.array(list(map(card.photo_score, self.best_scores, self.features)))


def evaluate(
    photos: str | os.PathLike[str], model: ModelSource = None, *, positive: str | Sequence[str] = ()
) -> Measurement:
    """Score the class folders or the frames of `photos`. Of a test folder, only that is scored."""
    loaded, root = model if isinstance(model, Model) else load(model, cores=1), Path(photos)
    files, handguns, are_frames = _labelled(root, positive, loaded.card)
    if tests := [file for file in files if file.given_split == "test"]:
        log.info("Scoring the %d photos of the test folder", len(tests))
        files = tests
    paths, settings = [file.path for file in files], loaded.card.boxes
    searched = loaded.examine(paths) if settings else []
    predictions = [] if settings else loaded.predict(paths)
    results: Sequence[Detection | Prediction] = [own for own, _ in searched] or predictions
    read = [index for index, result in enumerate(results) if result.error is None]
    if not read:
        raise GunspotError(f"{photos}: no photo can be read. {files[0].name}: {results[0].error}.")
    scored = [files[index] for index in read]
    labels = np.array([file.folder in handguns for file in scored])
    if settings:
        found = [searched[index] for index in read]
        scores = _examined(found, [()] * len(found)).photo_scores(loaded.card)
        boxes = _box_results(scored, labels, found, settings.threshold, are_frames)
    else:
        scores, boxes = np.array([predictions[index].score for index in read]), None
    folders = [file.folder for file in scored]
    evaluation = evaluate_scores(labels, scores, loaded.card.threshold, folders)
    seen = _seen_in_tuning(scored, loaded.path.with_name(SPLIT_FILE))
    if seen:
        log.warning(
            "The model was trained or chosen on %d of these %d photos, so the figures flatter it.",
            seen,
            len(scored),
        )
    return Measurement(
        **vars(evaluation),
        unreadable=[Prediction(r.path, error=r.error) for r in results if r.error is not None],
        seen_in_tuning=seen,
        synthetic=loaded.card.synthetic,
        boxes=boxes,
    )


def examine(detector: Model, photos: Sequence[Path], boxes: Sequence[Sequence[Box]]) -> Examined:
    searched = detector.examine(photos)
    if failed := [detection for detection, _ in searched if detection.error]:
        raise GunspotError(f"{failed[0].path}: {failed[0].error}.")
    return _examined(searched, boxes)


def _examined(searched: _Searched, boxes: Sequence[Sequence[Box]]) -> Examined:
    truth = [
        np.reshape(own, (-1, 4)) * np.array([d.width, d.height] * 2)
        for (d, _), own in zip(searched, boxes, strict=True)
    ]
    return Examined(truth, [d.array for d, _ in searched], [seen for _, seen in searched])


def _labelled(
    root: Path, positive: str | Sequence[str], card: ModelCard
) -> tuple[list[LabelledFile], frozenset[str], bool]:
    """The photos, the folders of handguns, and whether they are frames with no class folders."""
    named = [positive] if isinstance(positive, str) else positive
    classed = named or has_class_folders(root, card.positive_folders)
    if not classed and any(label_path(path).exists() for path in list_images(root)):
        return list_frames(root), frozenset([WITH_GUN]), True
    files, loose = list_labelled(root)
    if loose:
        log.warning(
            "%d photo(s) lie in no class folder and are left out, such as %s", len(loose), loose[0]
        )
    return files, _handgun_folders({file.folder for file in files}, named, card), False


def _box_results(
    files: Sequence[LabelledFile],
    labels: Labels,
    searched: _Searched,
    threshold: float,
    are_frames: bool,
) -> BoxEvaluation | None:
    """Over the photos whose boxes are known: those that have some, and those without a gun."""
    guns = [file.path for file, positive in zip(files, labels, strict=True) if positive]
    boxes = dict(zip(guns, gun_boxes(guns), strict=True))
    known = [index for index, file in enumerate(files) if boxes.get(file.path) != ()]
    if guns and not any(boxes.values()):
        return None
    if len(known) < len(files):
        log.warning(
            "%d handgun photo(s) have no box, and are left out of AP.", len(files) - len(known)
        )
    seen = _examined([searched[i] for i in known], [boxes.get(files[i].path, ()) for i in known])
    groups = sequences([files[index].name for index in known]) if are_frames else []
    return evaluate_boxes(seen.truth, seen.found, threshold, groups if all(groups) else ())


def _handgun_folders(
    folders: Collection[str], named: Sequence[str], card: ModelCard
) -> frozenset[str]:
    """The user's word counts first, then the folder names that the model was trained on."""
    if named:
        return positive_folders(folders, named)
    known = matching_folders(folders, card.positive_folders)
    others = set(folders) - known - matching_folders(folders, card.negative_folders)
    if known:
        return known | (recognise_positive({*others, *known}) & others)
    return frozenset() if all(map(names_no_handgun, others)) else positive_folders(folders)


def _seen_in_tuning(files: Sequence[LabelledFile], split_file: Path) -> int | None:
    if not split_file.is_file():
        return None
    with split_file.open(encoding="utf-8", errors="replace", newline="") as table:
        seen = {row.get("sha256") for row in csv.DictReader(table) if row.get("split") != "test"}
    return sum(hashlib.sha256(read_file(file.path)).hexdigest() in seen for file in files)
