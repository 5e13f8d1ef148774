"""Measure a model on a folder of labelled photos."""

import csv
import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gunspot.base.errors import GunspotError
from gunspot.base.progress import log
from gunspot.media.classes import (
    LabelledFile,
    list_labelled,
    matching_folders,
    names_no_handgun,
    positive_folders,
    recognise_positive,
)
from gunspot.media.images import read_file
from gunspot.metrics.evaluation import Evaluation, evaluate_scores
from gunspot.runtime.card import ModelCard
from gunspot.runtime.model import ModelSource, Prediction, load

SPLIT_FILE = "split.csv"


@dataclass(frozen=True)
class Measurement(Evaluation):
    unreadable: list[Prediction]
    seen_in_tuning: int | None
    """How many of the photos the model was trained or chosen on. None away from its run folder."""
    synthetic: bool


def evaluate(
    photos: str | os.PathLike[str], model: ModelSource = None, *, positive: str | Sequence[str] = ()
) -> Measurement:
    """Score the class folders of `photos`. Where it has a test folder, only that is scored."""
    loaded = load(model)
    files, loose = list_labelled(Path(photos))
    if loose:
        log.warning(
            "%d photo(s) lie in no class folder and are left out, such as %s", len(loose), loose[0]
        )
    if tests := [file for file in files if file.given_split == "test"]:
        log.info("Scoring the %d photos of the test folder", len(tests))
        files = tests
    named = [positive] if isinstance(positive, str) else positive
    handguns = _handgun_folders({file.folder for file in files}, named, loaded.card)
    results = list(zip(files, loaded.predict([file.path for file in files]), strict=True))
    scored = [file for file, result in results if result.error is None]
    if not scored:
        raise GunspotError(
            f"{photos}: no photo can be read. {files[0].name}: {results[0][1].error}."
        )
    evaluation = evaluate_scores(
        np.array([file.folder in handguns for file in scored]),
        np.array([result.score for _, result in results if result.error is None]),
        loaded.card.threshold,
        [file.folder for file in scored],
    )
    seen = _seen_in_tuning(scored, loaded.path.with_name(SPLIT_FILE))
    if seen:
        log.warning(
            "The model was trained or chosen on %d of these %d photos, so the figures flatter it.",
            seen,
            len(scored),
        )
    unreadable = [result for _, result in results if result.error is not None]
    return Measurement(
        **vars(evaluation),
        unreadable=unreadable,
        seen_in_tuning=seen,
        synthetic=loaded.card.synthetic,
    )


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
