"""Fit a detector's training to a time limit. One that is cut off before its rate falls is poor."""

import math
from dataclasses import replace

from gunspot.jobs.detector.bench import SceneBench
from gunspot.jobs.paces import epoch_seconds
from gunspot.jobs.run_folder import Sizing
from gunspot.jobs.session import Session
from gunspot.models.spec import NetworkSpec
from gunspot.search.space import Space
from gunspot.train.trial import Trial

_LONG_ENOUGH = 4.0
_USED = 0.92
_FEWEST_EPOCHS = 3


def paced(session: Session[SceneBench], space: Space, configurations: int) -> Space:
    """`space`, with less training if so many `configurations` would not all end in time."""
    if math.isinf(session.deadline.left) or space.axes.keys() & {"scenes", "epochs"}:
        return space
    sizing = session.folder.planned_sizing(lambda: _size(session, space, configurations))
    session.deadline.reached |= bool(sizing.shorter)
    return replace(space, fixed={**space.fixed, **sizing.shorter})


def _size(session: Session[SceneBench], space: Space, configurations: int) -> Sizing:
    trial = space.trial(space.sample(1, 0)[0])
    scenes = session.bench.problem(trial.part(NetworkSpec)).task.size
    seconds = _seconds_per_scene(session, trial)
    # A cluster's workers each take a whole trial, so a last few leave some of them idle.
    side_by_side = session.workers.slots if session.workers.remote else 1
    trials = math.ceil(len(session.runner.seeds) * configurations / side_by_side) * side_by_side
    affordable = int(_USED * session.deadline.left / seconds / trials)
    if affordable >= scenes * trial.epochs:
        return Sizing()
    epochs = min(trial.epochs, max(_FEWEST_EPOCHS, affordable // scenes))
    return Sizing(shorter={"epochs": epochs, "scenes": max(trial.batch_size, affordable // epochs)})


def _seconds_per_scene(session: Session[SceneBench], trial: Trial) -> float:
    def epoch(scenes: int) -> float:
        brief = trial.changed(scenes=scenes, epochs=1)
        problem = session.bench.problem(brief.part(NetworkSpec))
        return epoch_seconds(session.workers, problem, brief)

    scenes = trial.batch_size
    epoch(scenes)  # Compiles the update rule.
    before = epoch(scenes)
    while (seconds := epoch(4 * scenes)) < min(_LONG_ENOUGH, session.deadline.left / 20):
        scenes, before = 4 * scenes, seconds
    # The difference leaves out what each start costs, unless noise has swallowed it.
    return max((seconds - before) / (3 * scenes), seconds / (8 * scenes))
