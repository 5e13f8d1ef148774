"""How fast this machine does a run's work, from a little of it."""

import time
from typing import Any

from numpy.typing import NDArray

from gunspot.base.workers import Workers
from gunspot.jobs.session import Session
from gunspot.jobs.workbench import Workbench
from gunspot.media.images import read_file
from gunspot.models.device import compute_device
from gunspot.models.spec import NetworkSpec
from gunspot.models.trunk import Trunk, run_trunk
from gunspot.search.stacking import Problem
from gunspot.train.loop import Progress, Stack, train
from gunspot.train.trial import Trial

_SAMPLE = 4


def trunk_pace(session: Session[Workbench], spec: NetworkSpec) -> tuple[float, NDArray[Any]]:
    """The seconds that a photo takes with all workers busy, and the activations of a few."""
    trunk = Trunk.of(session.bench.network(spec))
    files = [read_file(photo.path) for photo in session.bench.splits["train"][:_SAMPLE]]
    run_trunk(trunk, files[:1], False)
    started = time.perf_counter()
    sample = run_trunk(trunk, files, False)
    return (time.perf_counter() - started) / len(files) / session.workers.slots, sample


def epoch_seconds(workers: Workers, problem: Problem, trial: Trial) -> float:
    """Of wall time for each such epoch, where there are enough trials to keep all workers busy."""
    threads = problem.threads(workers)
    stack = Stack((trial,), problem.tail([trial]), 0, (Progress(),))
    _, (progress,) = workers.submit(train, stack, problem.task, 1, 0.0, threads).result()
    one_gpu = compute_device().type == "cuda" and not workers.remote
    return progress.curves.seconds / (1 if one_gpu else workers.slots)
