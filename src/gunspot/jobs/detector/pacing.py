"""Fit a detector's training to a time limit. One that is cut off before its rate falls is poor."""

import math
import time
from dataclasses import replace

from gunspot.jobs.detector.bench import SceneBench
from gunspot.jobs.run_folder import Sizing
from gunspot.jobs.session import Session
from gunspot.models.spec import NetworkSpec
from gunspot.search.space import Space
from gunspot.train.loop import Progress, Stack, train
from gunspot.train.trial import Trial

_LONG_ENOUGH = 4.0
_USED = 0.92
_FEWEST_EPOCHS = 3


def paced(session: Session[SceneBench], space: Space) -> Space:
    """`space`, with less training if its trials would not all end in time."""
    if math.isinf(session.deadline.left) or space.axes.keys() & {"scenes", "epochs"}:
        return space
    sizing = session.folder.planned_sizing(lambda: _size(session, space))
    session.deadline.reached |= bool(sizing.shorter)
    return replace(space, fixed={**space.fixed, **sizing.shorter})


def _size(session: Session[SceneBench], space: Space) -> Sizing:
    trial = space.trial(space.sample(1, 0)[0])
    scenes = session.bench.problem(trial.part(NetworkSpec)).task.size
    seconds = _seconds_per_scene(session, trial)
    trials = len(session.runner.seeds) * (space.grid_size if math.isfinite(space.grid_size) else 1)
    affordable = int(_USED * session.deadline.left / seconds / trials)
    if affordable >= scenes * trial.epochs:
        return Sizing()
    epochs = min(trial.epochs, max(_FEWEST_EPOCHS, affordable // scenes))
    return Sizing(shorter={"epochs": epochs, "scenes": max(trial.batch_size, affordable // epochs)})


def _seconds_per_scene(session: Session[SceneBench], trial: Trial) -> float:
    workers = session.workers
    threads = 1 if workers.remote else workers.slots

    def epoch(scenes: int) -> float:
        brief = trial.changed(scenes=scenes, epochs=1)
        problem = session.bench.problem(brief.part(NetworkSpec))
        stack = Stack((brief,), problem.tail([brief]), 0, (Progress(),))
        started = time.monotonic()
        workers.submit(train, stack, problem.task, 1, 0.0, threads).result()
        return time.monotonic() - started

    scenes = trial.batch_size
    epoch(scenes)  # Compiles the update rule.
    before = epoch(scenes)
    while (seconds := epoch(4 * scenes)) < min(_LONG_ENOUGH, session.deadline.left / 20):
        scenes, before = 4 * scenes, seconds
    # The difference leaves out what each start costs, unless noise has swallowed it.
    return max((seconds - before) / (3 * scenes), seconds / (8 * scenes))
