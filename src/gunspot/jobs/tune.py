"""`gunspot tune`: from a folder of photos to a measured model."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from gunspot.base.deadline import Deadline
from gunspot.base.errors import UsageError
from gunspot.base.files import AnyPath, one_or_more
from gunspot.base.progress import log
from gunspot.dataset.demo import draw_demo
from gunspot.jobs.cascade import search_cascade
from gunspot.jobs.detector.tune import tune_detector
from gunspot.jobs.finish import Searched, finish
from gunspot.jobs.presets import Recipe, tune_recipe, tune_space
from gunspot.jobs.run_folder import Run, claim
from gunspot.jobs.searching import check_search, search_space
from gunspot.jobs.session import Session, read_photos, start
from gunspot.jobs.settings import Preset, Strategy, TuneSettings, gather
from gunspot.jobs.threshold import aim_notices
from gunspot.jobs.workbench import Workbench
from gunspot.media.images import decoding_once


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
    roots = [Path(root) for root in one_or_more([] if photos is None else photos)]
    if out is None or bool(roots) == settings.demo:
        raise UsageError("Give either PHOTOS or --demo, and a folder for the run with --out.")
    job = tune_detector if settings.task == "detect" else _tune_classifier
    return job(roots, Path(out), settings, ray, Deadline(settings.time_limit))


@decoding_once()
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
    check_search(spaces[0], settings)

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


def _search_preset(session: Session[Workbench], recipe: Recipe, preset: str) -> Searched:
    choice, candidates = search_cascade(session, recipe)
    return Searched(f"{preset} preset", recipe.screen, choice, candidates, by_user=False)
