"""Turn a search and its photos into the rows that a run folder keeps."""

import platform
from collections import Counter
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from gunspot.base.files import write_csv
from gunspot.dataset.load import Dataset
from gunspot.dataset.photos import Photo, data_hash
from gunspot.jobs.workbench import Scored
from gunspot.media.classes import SPLITS
from gunspot.models.device import compute_device
from gunspot.report.summary import Cut, DataSummary, Spent, TrialRow
from gunspot.runtime.card import ModelCard
from gunspot.search.outcomes import Outcome
from gunspot.search.paper import Study
from gunspot.train.trial import CHANCE, Trial

_LIBRARIES = ("gunspot", "torch", "timm", "onnxruntime", "optuna", "numba", "numpy", "pillow")


def furthest(history: Sequence[Outcome]) -> list[Outcome]:
    """Each trial's last outcome, in the order of their first."""
    return list({outcome.trial.key: outcome for outcome in history}.values())


def trial_rows(
    outcomes: Sequence[Outcome], searched: Sequence[str], is_expert: Callable[[Trial], bool]
) -> list[TrialRow]:
    return [
        TrialRow(
            number=number,
            configuration=outcome.trial.changed(seed=0).key,
            network=outcome.trial.backbone
            + ("" if outcome.trial.pretrained else " (random weights)"),
            photos="unsure" if is_expert(outcome.trial) else str(outcome.trial.sample or "all"),
            seed=outcome.trial.seed,
            params={name: getattr(outcome.trial, name) for name in searched},
            status="diverged"
            if outcome.curves.diverged
            else "complete"
            if outcome.until == outcome.trial.epochs
            else "stopped",
            best_epoch=outcome.curves.best_epoch,
            seconds=round(outcome.curves.seconds, 3),
            train_loss=outcome.curves.train_loss,
            val_loss=outcome.curves.val_loss,
            val_accuracy=outcome.curves.val_accuracy,
        )
        for number, outcome in enumerate(outcomes)
    ]


def spent(
    history: Sequence[Outcome], comparable: Callable[[Trial], bool] = lambda _: True
) -> list[Spent]:
    points = []
    before: dict[str, tuple[int, float]] = {}
    epochs, seconds, best = 0, 0.0, CHANCE
    for outcome in history:
        curves = outcome.curves
        epochs_before, seconds_before = before.get(outcome.trial.key, (0, 0.0))
        before[outcome.trial.key] = curves.epochs, curves.seconds
        epochs += curves.epochs - epochs_before + curves.diverged
        seconds += curves.seconds - seconds_before
        best = max(best, curves.best_accuracy) if comparable(outcome.trial) else best
        points.append(Spent(epochs=epochs, seconds=round(seconds, 3), accuracy=best))
    return points


def cuts(studies: Sequence[Study]) -> list[Cut]:
    return [
        Cut.model_validate({"network": study.name, **vars(decision), **decision.trial.model_dump()})
        for study in studies
        for decision in study.decisions
    ]


def data_summary(dataset: Dataset) -> DataSummary:
    photos = dataset.photos
    counts = Counter((photo.folder, photo.split) for photo in photos)
    copies = [size for size in Counter(photo.group for photo in photos).values() if size > 1]
    return DataSummary(
        folder=str(dataset.root.absolute()),
        hash=data_hash(photos),
        positive_folders=class_folders(photos, positive=True),
        counts={
            folder: {s: counts[folder, s] for s in SPLITS}
            for folder in sorted({p.folder for p in photos})
        },
        photos_with_copies=sum(copies),
        groups_of_copies=len(copies),
        largest_group=max(copies, default=1),
        set_aside=dataset.set_aside,
        shortcuts=dataset.shortcuts,
    )


def class_folders(photos: Sequence[Photo], *, positive: bool) -> tuple[str, ...]:
    return tuple(sorted({photo.folder for photo in photos if photo.positive == positive}))


def versions() -> dict[str, str]:
    machine = {"python": platform.python_version(), "device": compute_device().type}
    return {name: version(name) for name in _LIBRARIES} | machine


def write_split(path: Path, photos: Sequence[Photo]) -> None:
    rows = [
        {"path": p.name, "label": p.folder, "split": p.split, "group": p.group, "sha256": p.digest}
        for p in photos
    ]
    write_csv(path, list(rows[0]), rows)


def write_trials(
    path: Path, outcomes: Sequence[Outcome], rows: Sequence[TrialRow], winner: int
) -> None:
    def line(trial: Trial, row: TrialRow) -> dict[str, object]:
        results = {
            "trial": row.number,
            "status": row.status,
            "winner": int(row.number == winner),
            "val_accuracy": row.accuracy,
            "val_loss": row.loss,
            "best_epoch": row.best_epoch,
            "epochs_trained": len(row.val_loss),
            "seconds": row.seconds,
            "photos": row.photos,
        }
        unused = dict.fromkeys(trial.unused)
        return results | row.params | {"seed": row.seed} | trial.model_dump() | unused

    lines = [line(outcome.trial, row) for outcome, row in zip(outcomes, rows, strict=True)]
    write_csv(path, list(lines[0]), lines)


def write_predictions(path: Path, card: ModelCard, parts: Sequence[Scored]) -> None:
    rows = [
        {
            "path": photo.name,
            "label": photo.folder,
            "split": photo.split,
            "score": score,
            "predicted": card.label(score),
            "correct": int((score >= card.threshold) == photo.positive),
            "sha256": photo.digest,
        }
        for part in parts
        for photo, score in sorted(
            zip(part.photos, part.scores.tolist(), strict=True), key=lambda pair: pair[0].name
        )
    ]
    write_csv(path, list(rows[0]), rows)
