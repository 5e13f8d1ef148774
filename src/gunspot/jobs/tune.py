"""`gunspot tune`: from a folder of photos to a measured model."""

import math
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from gunspot.base.deadline import Deadline, OutOfTime
from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.files import AnyPath
from gunspot.base.progress import log
from gunspot.dataset.boxed import load_boxed
from gunspot.dataset.demo import draw_demo
from gunspot.dataset.load import Dataset
from gunspot.jobs.cascade import search_cascade
from gunspot.jobs.detector.bench import SceneBench
from gunspot.jobs.detector.finish import finish_detector
from gunspot.jobs.detector.origin import open_origin, open_teacher
from gunspot.jobs.detector.pacing import paced
from gunspot.jobs.finish import Searched, finish
from gunspot.jobs.notices import NO_BOXES
from gunspot.jobs.presets import DEFAULT_TRIALS, Recipe, detector_space, tune_recipe, tune_space
from gunspot.jobs.run_folder import Run, RunFolder, claim
from gunspot.jobs.session import Session, as_planned, read_photos, start
from gunspot.jobs.settings import Preset, Strategy, TuneSettings, gather
from gunspot.jobs.threshold import aim_notices
from gunspot.jobs.winner import Choice, choose
from gunspot.jobs.workbench import Workbench
from gunspot.search import paper, strategies
from gunspot.search.outcomes import Candidate
from gunspot.search.space import MAX_TRIALS, Space

_HALVING_TRIALS = 96


def tune(
    photos: AnyPath | Sequence[AnyPath] | None = None,
    out: AnyPath | None = None,
    *,
    task: Literal["classify", "detect"] | None = None,
    start_from: AnyPath | None = None,
    teacher: AnyPath | None = None,
    demo: bool = False,
    preset: Preset | None = None,
    backbone: str | None = None,
    strategy: Strategy | None = None,
    trials: int | None = None,
    epochs: int | None = None,
    seeds: int | None = None,
    seed: int | None = None,
    positive: str | Sequence[str] | None = None,
    max_false_alarms: float | str | None = None,
    min_recall: float | str | None = None,
    time_limit: float | str | None = None,
    space: Mapping[str, Any] | None = None,
    config: AnyPath | None = None,
    ray: str | None = None,
) -> Run:
    """Search, choose a model on validation data, and score it once on the test split.

    The same call resumes a stopped run. `space` is the [space] table of a `config` file, and
    every argument overrides that file.
    """
    given = {
        "task": task,
        "start_from": start_from and os.fspath(start_from),
        "teacher": teacher and os.fspath(teacher),
        "demo": demo or None,
        "preset": preset,
        "backbone": backbone,
        "strategy": strategy,
        "trials": trials,
        "epochs": epochs,
        "seeds": seeds,
        "seed": seed,
        "positive": positive,
        "max_false_alarms": max_false_alarms,
        "min_recall": min_recall,
        "time_limit": time_limit,
        "space": space,
    }
    settings = gather(TuneSettings, config, given)
    named = [photos] if isinstance(photos, str | os.PathLike) else photos or []
    roots = [Path(root) for root in named]
    if out is None or bool(roots) == settings.demo:
        raise UsageError("Give either PHOTOS or --demo, and a folder for the run with --out.")
    job = _tune_detector if settings.task == "detect" else _tune_classifier
    return job(roots, Path(out), settings, ray, Deadline(settings.time_limit))


def _tune_classifier(
    roots: list[Path], out: Path, settings: TuneSettings, ray: str | None, deadline: Deadline
) -> Run:
    if len(roots) > 1 or settings.start_from or settings.teacher:
        raise UsageError(
            "Several PHOTOS, --from and --teacher are for --task detect. For a classifier, "
            "`gunspot data import` merges folders."
        )
    recipe = tune_recipe(settings)
    spaces = [recipe.screen, *recipe.experts] if recipe else [tune_space(settings)]
    _check(spaces[0], settings)

    with claim(out, "tune", settings) as folder:
        root = draw_demo(folder.demo_photos) if settings.demo else roots[0]
        dataset = read_photos(root, folder, settings)
        if run := folder.finished():
            return run
        for notice in aim_notices(settings, dataset.photos):
            log.warning("%s", notice.text)
        with start(
            Workbench, folder, dataset, spaces, settings.seed_list, ray, deadline
        ) as session:
            searched = (
                _search_preset(session, recipe, "quick" if settings.demo else settings.preset)
                if recipe
                else search_space(session, spaces[0], settings)
            )
            return finish(session, searched, settings, synthetic=settings.demo)


def _tune_detector(
    roots: list[Path], out: Path, settings: TuneSettings, ray: str | None, deadline: Deadline
) -> Run:
    if settings.demo:
        raise UsageError("--demo makes a classifier. For a detector, name PHOTOS with boxes.")
    origin = open_origin(settings.start_from) if settings.start_from else None
    teacher = open_teacher(settings.teacher) if settings.teacher else None
    space = detector_space(settings, origin.layout if origin else {})
    _check(space, settings)

    with claim(out, "tune", settings) as folder:
        known = origin.splits if origin else {}
        dataset = as_planned(
            load_boxed(roots, settings.positive, settings.split_seed, known), folder
        )
        if run := folder.finished():
            return run
        if not any(photo.boxes for photo in dataset.photos):
            return _tune_without_boxes(folder, dataset, settings, ray, deadline)
        bench = partial(SceneBench, origin, teacher)
        with start(bench, folder, dataset, [space], settings.seed_list, ray, deadline) as session:
            searched = search_space(session, paced(session, space), settings)
            return finish_detector(session, searched, settings)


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


def _check(space: Space, settings: TuneSettings) -> None:
    """Refuse what cannot work before any photo is read."""
    if settings.strategy in (None, "grid", "paper", "race"):
        if settings.trials:
            raise UsageError("--trials is for the strategies random, bayes and halving.")
        count = len(space.grid())
    else:
        count = settings.trials or DEFAULT_TRIALS
    if settings.strategy == "paper":
        paper.check_space(space, settings.paper)
    if count * settings.seeds > MAX_TRIALS:
        raise UsageError(
            f"{count:,} configurations with {settings.seeds} seeds "
            f"are over the limit of {MAX_TRIALS:,} trials."
        )


def _search_preset(session: Session[Workbench], recipe: Recipe, preset: str) -> Searched:
    choice, candidates = search_cascade(session, recipe)
    return Searched(f"{preset} preset", recipe.screen, choice, candidates, by_user=False)


def search_space(session: Session[Any], space: Space, settings: TuneSettings) -> Searched:
    try:
        candidates, studies = _follow_strategy(session, space, settings)
    except OutOfTime:
        so_far = session.runner.so_far()
        # Scores on a sample of the photos compare only with those on the same sample.
        largest = max(c.trials[0].sample or math.inf for c in so_far)
        candidates, studies = [c for c in so_far if (c.trials[0].sample or math.inf) == largest], []
    name = settings.strategy or "grid"
    return Searched(name, space, Choice(choose(candidates)), candidates, studies)


def _follow_strategy(
    session: Session[Any], space: Space, settings: TuneSettings
) -> tuple[list[Candidate], list[paper.Study]]:
    runner = session.runner
    match settings.strategy:
        case "paper":
            study = paper.Study(space.choices("backbone")[0], space)
            paper.run_procedure([study], runner, settings.paper)
            return study.contenders, [study]
        case "random":
            return strategies.quasi_random(space, runner, settings.trials or DEFAULT_TRIALS), []
        case "bayes":
            return strategies.bayes(space, runner, settings.trials or DEFAULT_TRIALS), []
        case "halving":
            return strategies.halving(space, runner, settings.trials or _HALVING_TRIALS), []
        case "race":
            return strategies.race(space, runner, len(session.bench.splits["train"])), []
        case _:
            return strategies.grid(space, runner), []
