"""Search one space by the strategy that the settings name."""

import math
from typing import Any

from gunspot.base.deadline import OutOfTime
from gunspot.base.errors import UsageError
from gunspot.jobs.finish import Searched
from gunspot.jobs.presets import DEFAULT_TRIALS
from gunspot.jobs.session import Session
from gunspot.jobs.settings import TuneSettings
from gunspot.jobs.winner import Choice, choose
from gunspot.search import paper, strategies
from gunspot.search.outcomes import Candidate
from gunspot.search.space import MAX_TRIALS, Space

_HALVING_TRIALS = 96


def check_search(space: Space, settings: TuneSettings) -> int:
    """Refuse what cannot work before any photo is read. Returns about how many are trained."""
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
    return int(min(count, space.grid_size))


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
