"""`gunspot tune --task detect`: from photos with boxes to a measured detector."""

from functools import partial
from pathlib import Path

from gunspot.base.deadline import Deadline
from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.progress import log
from gunspot.base.startup import keep_large_blocks
from gunspot.dataset.boxed import load_boxed
from gunspot.dataset.load import Dataset
from gunspot.jobs.detector.bench import SceneBench
from gunspot.jobs.detector.finish import finish_detector
from gunspot.jobs.detector.origin import Origin, open_origin, open_teacher
from gunspot.jobs.detector.pacing import paced
from gunspot.jobs.detector.space import detector_space
from gunspot.jobs.finish import finish
from gunspot.jobs.notices import NO_BOXES
from gunspot.jobs.presets import tune_space
from gunspot.jobs.run_folder import Lineage, Run, RunFolder, claim
from gunspot.jobs.searching import check_search, search_space
from gunspot.jobs.session import as_planned, start
from gunspot.jobs.settings import TuneSettings
from gunspot.jobs.workbench import Workbench
from gunspot.models.detector_file import load_detector
from gunspot.runtime.model import Model

_ONLY_FALSE_ALARMS = (
    "{}: no image shows a gun, and from false alarms alone a model would learn to find nothing. "
    "Also name a folder of handgun photos with boxes, or label a staged walk-through."
)


def tune_detector(
    roots: list[Path], out: Path, settings: TuneSettings, ray: str | None, deadline: Deadline
) -> Run:
    if settings.demo:
        raise UsageError("--demo makes a classifier. For a detector, name PHOTOS with boxes.")
    keep_large_blocks()
    origin = open_origin(settings.start_from) if settings.start_from else None
    teacher = open_teacher(settings.teacher) if settings.teacher else None
    space = detector_space(settings, origin.layout if origin else {})
    configurations = check_search(space, settings)

    with claim(out, "tune", settings) as folder:
        replayed = folder.planned_lineage(_lineage(roots, origin, teacher)).replayed
        for earlier in replayed:
            log.info("Replaying the photos that the old model learned from: %s", earlier)
        known, every = origin.splits if origin else {}, [*roots, *map(Path, replayed)]
        dataset = as_planned(
            load_boxed(every, settings.positive, settings.split_seed, known), folder
        )
        if run := folder.finished():
            return run
        if not any(photo.boxes for photo in dataset.photos):
            if origin and origin.is_detector:
                raise GunspotError(_ONLY_FALSE_ALARMS.format(dataset.root))
            return _tune_without_boxes(folder, dataset, settings, ray, deadline)
        taught_by = load_detector(teacher.graph, teacher.path) if teacher else None
        bench = partial(SceneBench, origin, taught_by)
        with start(bench, folder, dataset, [space], settings.seed_list, ray, deadline) as session:
            searched = search_space(session, paced(session, space, configurations), settings)
            return finish_detector(session, searched, settings, origin)


def _lineage(roots: list[Path], origin: Origin | None, teacher: Model | None) -> Lineage:
    replayed = origin.to_replay(roots) if origin else []
    return Lineage(
        folders=[*(str(root.resolve()) for root in roots), *replayed],
        replayed=replayed,
        models=[model.digest for model in (origin.model if origin else None, teacher) if model],
    )


def _tune_without_boxes(
    folder: RunFolder, dataset: Dataset, settings: TuneSettings, ray: str | None, deadline: Deadline
) -> Run:
    """A classifier that heeds its strongest cell, whose map then gives a coarse box."""
    if len({photo.positive for photo in dataset.photos}) < 2:
        raise GunspotError(f"{dataset.root}: no label file holds a box.")
    log.warning("%s", NO_BOXES.text)
    space = tune_space(settings.model_copy(update={"space": {"pooling": "peak"} | settings.space}))
    with start(Workbench, folder, dataset, [space], settings.seed_list, ray, deadline) as session:
        return finish(session, search_space(session, space, settings), settings, told=[NO_BOXES])
