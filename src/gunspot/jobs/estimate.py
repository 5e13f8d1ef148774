"""How long the paper's study will take here, from a few seconds of the real work."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gunspot.base.errors import GunspotError
from gunspot.base.progress import clock, log
from gunspot.jobs.session import Session
from gunspot.jobs.workbench import Workbench
from gunspot.media.images import read_file
from gunspot.models.activations import count_uncached
from gunspot.models.spec import NetworkSpec
from gunspot.models.trunk import Trunk, run_trunk
from gunspot.search.paper import PaperOptions, Study
from gunspot.search.stacking import Problem
from gunspot.train.loop import Progress, Stack, train
from gunspot.train.task import Classification
from gunspot.train.trial import Trial

_SAMPLE = 4
_TYPICAL_BATCH = 64
_LONG_ENOUGH = 1.0
_CHECKPOINT_BYTES_PER_WEIGHT = 16


@dataclass(frozen=True)
class _Pace:
    trunk_seconds: float
    epoch_seconds: float
    """Of wall time per trial, with all workers busy."""
    weights: int


def announce_estimate(
    session: Session[Workbench], studies: Sequence[Study], options: PaperOptions
) -> None:
    """Log the time of the whole study, and refuse one whose checkpoints would fill the disk."""
    seeds = len(session.runner.seeds)
    for study in studies:
        optimizers = study.space.choices("optimizer")
        survivors = options.survivors or optimizers
        trial = study.default_run(survivors[-1]).changed(batch_size=_TYPICAL_BATCH)
        cells = len(study.grid(survivors))
        short = min(options.short_epochs, trial.epochs)
        short_runs = cells + len(optimizers) - len(survivors)
        pace = _measure(session, trial)
        least, most = (
            pace.trunk_seconds
            + pace.epoch_seconds
            * (
                short_runs * seeds * short
                + (long_runs + 2 * len(survivors) * (seeds - 1)) * (trial.epochs - short)
            )
            for long_runs in (2 * len(survivors), cells)
        )
        log.info(
            "%s: estimated time %s to %s, by how many cells survive the cuts "
            "(measured: %.2g s an epoch, trunk %s)",
            study.name,
            clock(least),
            clock(most),
            pace.epoch_seconds,
            clock(pace.trunk_seconds),
        )
        needed = short_runs * pace.weights * _CHECKPOINT_BYTES_PER_WEIGHT
        held = sum(path.stat().st_size for path in session.folder.checkpoints.glob("*"))
        if needed > shutil.disk_usage(session.folder.path).free + held:
            raise GunspotError(
                f"{session.folder.path}: checkpoints of {study.name} need {needed / 1e9:.0f} GB "
                "while the study runs, more than is free. Use another disk, or a smaller grid."
            )


def trunk_pace(session: Session[Workbench], spec: NetworkSpec) -> tuple[float, NDArray[Any]]:
    """The seconds that a photo takes with all workers busy, and the activations of a few."""
    trunk = Trunk.of(session.bench.network(spec))
    files = [read_file(photo.path) for photo in session.bench.splits["train"][:_SAMPLE]]
    run_trunk(trunk, files[:1], False)
    started = time.perf_counter()
    sample = run_trunk(trunk, files, False)
    return (time.perf_counter() - started) / len(files) / session.workers.slots, sample


def _measure(session: Session[Workbench], trial: Trial) -> _Pace:
    bench, slots = session.bench, session.workers.slots
    network = bench.network(trial.part(NetworkSpec))
    per_photo, sample = trunk_pace(session, network.spec)
    trunk_seconds = per_photo * count_uncached(network, session.dataset.photos)

    def epoch(size: int) -> tuple[float, int]:
        val_size = max(2, size * len(bench.splits["val"]) // full_size)
        parts = [
            (sample[np.arange(n) % len(sample)], np.arange(n) % 2 == 0) for n in (size, val_size)
        ]
        problem = Problem(
            Classification(*parts[0], *parts[1]),
            network.features,
            network.tail,
            network.stages is not None,
            network.has_cells,
        )
        stack = Stack((trial,), problem.tail([trial]), 0, (Progress(),))
        threads = slots if problem.runs_alone and not session.workers.remote else 1
        _, (progress,) = session.workers.submit(
            train, stack, problem.task, 1, 0.0, threads
        ).result()
        return progress.curves.seconds / slots, sum(p.numel() for p in stack.tail.parameters())

    full_size = len(bench.splits["train"])
    epoch(2)  # Compiles the update rule.
    size = min(_TYPICAL_BATCH, full_size)
    while (measured := epoch(size))[0] < _LONG_ENOUGH and size < full_size:
        size = min(4 * size, full_size)
    return _Pace(trunk_seconds, measured[0] * full_size / size, measured[1])
