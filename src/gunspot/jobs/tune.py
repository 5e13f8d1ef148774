"""`gunspot tune`: from a folder of photos to a measured model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gunspot.base.errors import UsageError
from gunspot.base.files import AnyPath
from gunspot.dataset.demo import draw_demo
from gunspot.jobs.finish import finish
from gunspot.jobs.presets import DEFAULT_TRIALS, tune_space
from gunspot.jobs.run_folder import Run, claim
from gunspot.jobs.session import read_photos, start
from gunspot.jobs.settings import Preset, Strategy, TuneSettings, gather
from gunspot.search import paper, strategies
from gunspot.search.outcomes import Candidate
from gunspot.search.runner import Runner
from gunspot.search.space import MAX_TRIALS, Space

_HALVING_TRIALS = 96


def tune(
    photos: AnyPath | None = None,
    out: AnyPath | None = None,
    *,
    demo: bool = False,
    preset: Preset | None = None,
    backbone: str | None = None,
    strategy: Strategy | None = None,
    trials: int | None = None,
    epochs: int | None = None,
    seeds: int | None = None,
    seed: int | None = None,
    positive: str | Sequence[str] | None = None,
    space: Mapping[str, Any] | None = None,
    config: AnyPath | None = None,
    ray: str | None = None,
) -> Run:
    """Search, choose a model on validation data, and score it once on the test split.

    The same call resumes a stopped run. `space` is the [space] table of a `config` file, and
    every argument overrides that file.
    """
    given = {
        "demo": demo or None,
        "preset": preset,
        "backbone": backbone,
        "strategy": strategy,
        "trials": trials,
        "epochs": epochs,
        "seeds": seeds,
        "seed": seed,
        "positive": positive,
        "space": space,
    }
    settings = gather(TuneSettings, config, given)
    if out is None or (photos is None) != settings.demo:
        raise UsageError("Give either PHOTOS or --demo, and a folder for the run with --out.")
    search_space = tune_space(settings)
    _check(search_space, settings)

    with claim(Path(out), "tune", settings) as folder:
        root = draw_demo(folder.demo_photos) if photos is None else Path(photos)
        dataset = read_photos(root, folder, settings)
        if run := folder.finished():
            return run
        with start(folder, dataset, [search_space], settings.seed_list, ray) as session:
            candidates, studies = _search(search_space, session.runner, settings)
            name = settings.strategy or "grid"
            return finish(session, search_space, name, candidates, studies, synthetic=settings.demo)


def _check(space: Space, settings: TuneSettings) -> None:
    """Refuse what cannot work before any photo is read."""
    if settings.strategy in (None, "grid", "paper"):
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


def _search(
    space: Space, runner: Runner, settings: TuneSettings
) -> tuple[list[Candidate], list[paper.Study]]:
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
        case _:
            return strategies.grid(space, runner), []
