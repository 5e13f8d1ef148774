"""`gunspot export`: a run's model as a file, or a small network that has learned from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from gunspot.base.cache import Cache
from gunspot.base.deadline import Deadline
from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.files import AnyPath, write_bytes
from gunspot.base.progress import log
from gunspot.base.settings import checked
from gunspot.dataset.photos import Photo, data_hash
from gunspot.jobs.finish import finish, measure
from gunspot.jobs.presets import HEAD, MOBILENET, Table, overridden
from gunspot.jobs.run_folder import PLAN_FILE, Plan, Run, claim, open_run, read_json
from gunspot.jobs.searching import search_space
from gunspot.jobs.session import read_photos, start
from gunspot.jobs.settings import TuneSettings, gather
from gunspot.jobs.workbench import Scored, Workbench
from gunspot.media.classes import SPLITS, Split
from gunspot.metrics.evaluation import Evaluation
from gunspot.models.export import with_card
from gunspot.models.quantize import seconds_per_photo, to_int8
from gunspot.runtime.card import MODEL_FILE
from gunspot.runtime.model import Model, load

_INHERITED = ("split_seed", "positive", "max_false_alarms", "min_recall", "demo")
_STUDENT: Table = HEAD | {
    "backbone": MOBILENET,
    "unfrozen": [0, 1],
    "augment": True,
    "batch_size": 32,
    "learning_rate": [0.0003, 0.0001],
    "weight_decay": 0.1,
    "epochs": 6,
}
_CALIBRATION_PHOTOS = 64
_TIMED_PHOTOS = 8
_WORTHWHILE_GAIN = 1.1


@dataclass(frozen=True)
class Exported:
    path: Path
    test: Evaluation
    """Of the file that was written."""
    run: Run
    """Where its report is. For a small model, that is the folder `small` in the teacher's run."""
    int8: bool = False


def export(
    run: AnyPath,
    out: AnyPath,
    *,
    small: bool = False,
    photos: AnyPath | None = None,
    epochs: int | None = None,
    time_limit: float | str | None = None,
    space: Mapping[str, Any] | None = None,
    config: AnyPath | None = None,
) -> Exported:
    """Write the model of `run` to `out`. With `small`, distil it first, on the run's photos."""
    teacher, path = open_run(Path(run)), Path(out)
    _check_target(path)
    given = {"epochs": epochs, "time_limit": time_limit, "space": space}
    if not small:
        if photos or config or any(given.values()):
            raise UsageError("Without --small nothing is trained, so only --out applies.")
        write_bytes(path, load(teacher).graph)
        return Exported(path, teacher.summary.test, teacher)

    if teacher.summary.test_boxes:
        raise UsageError(f"{teacher.folder} holds a detector. `tune --teacher` distils those.")
    inherited = {name: v for name, v in teacher.summary.settings.items() if name in _INHERITED}
    own = gather(TuneSettings, config, given).model_dump(exclude_unset=True)
    student, split = _distil(teacher, photos, checked(TuneSettings, inherited | own))
    model = load(student)
    if compact := _int8_if_better(model, student.summary.validation, split):
        write_bytes(path, compact.graph)
        return Exported(path, _measured(compact, split["test"]), student, int8=True)
    write_bytes(path, model.graph)
    return Exported(path, student.summary.test, student)


def _check_target(path: Path) -> None:
    if path.suffix.lower() != ".onnx" or path.is_dir():
        raise UsageError(f"--out names the file to write, which must end in .onnx, unlike {path}.")
    if path.exists() and path.with_name(PLAN_FILE).exists() and path.name == MODEL_FILE:
        raise UsageError(f"{path} is a run's own model. Choose another --out.")


def _distil(
    teacher: Run, photos: AnyPath | None, settings: TuneSettings
) -> tuple[Run, dict[Split, list[Photo]]]:
    root = Path(photos or teacher.summary.data.folder)
    if photos is None and not root.is_dir():
        raise UsageError(f"The run's photos are no longer in {root}. Name them with --photos.")
    deadline, space = Deadline(settings.time_limit), overridden(_STUDENT, settings)
    with claim(teacher.folder / "small", "export", settings) as folder:
        dataset = read_photos(root, folder, settings)
        plan = read_json(teacher.folder / PLAN_FILE, Plan)
        if data_hash(dataset.photos) != plan.data_hash:
            raise UsageError(
                f"{root} no longer holds the photos that {teacher.folder} was tuned on."
            )
        dataset = replace(dataset, photos=plan.placed(dataset.photos))
        split = {s: [p for p in dataset.photos if p.split == s] for s in SPLITS}
        if student := folder.finished():
            return student, split
        with start(
            Workbench, folder, dataset, [space], settings.seed_list, None, deadline
        ) as session:
            session.bench.teach(_opinions(load(teacher), split["train"]))
            searched = search_space(session, space, settings)
            return finish(session, searched, settings, synthetic=settings.demo), split


def _opinions(teacher: Model, photos: Sequence[Photo]) -> dict[str, float]:
    """The teacher's scores by digest. They take minutes, so a stopped run keeps them."""
    paths = {photo.digest: photo.path for photo in photos}
    with Cache(f"scores {teacher.digest}") as cache:
        scores = {digest: float(text) for digest, text in cache.get(paths)}
        missing = [digest for digest in paths if digest not in scores]
        log.info("Asking the tuned model about %d training photos", len(missing))
        results = teacher.predict_each(paths[digest] for digest in missing)
        for digest, result in zip(missing, results, strict=True):
            if result.score is None:
                raise GunspotError(f"{result.path}: {result.error}.")
            scores[digest] = result.score
            cache.put(digest, repr(result.score).encode())
    return scores


def _int8_if_better(
    model: Model, validation: Evaluation, split: Mapping[Split, list[Photo]]
) -> Model | None:
    """The 8-bit model, if it is faster here and makes no more errors of either kind."""
    sample = split["train"][:: max(1, len(split["train"]) // _CALIBRATION_PHOTOS)]
    pixels = [model.card.preprocessing.pixels(photo.path) for photo in sample]
    graph = onnx.load_from_string(to_int8(model.path, pixels))
    compact = Model(with_card(graph, model.card.to_json()), model.path)
    before, after = seconds_per_photo([model.graph, compact.graph], pixels[:_TIMED_PHOTOS])
    log.info("int8 runs at %.2f times the speed of float32 here.", before / after)
    if before / after < _WORTHWHILE_GAIN:
        return None
    result = _measured(compact, split["val"])
    log.info(
        "On validation photos it makes %d errors, and float32 %d.",
        result.fn + result.fp,
        validation.fn + validation.fp,
    )
    return compact if result.fn <= validation.fn and result.fp <= validation.fp else None


def _measured(model: Model, photos: list[Photo]) -> Evaluation:
    scores = [result.score for result in model.predict([photo.path for photo in photos])]
    return measure(Scored(photos, np.array(scores, float)), model.card.threshold)
