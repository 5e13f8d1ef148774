"""How long the paper's study will take here, from a few seconds of the real work."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gunspot.base.errors import GunspotError
from gunspot.base.progress import clock, log
from gunspot.jobs.paces import epoch_seconds, trunk_pace
from gunspot.jobs.session import Session
from gunspot.jobs.workbench import Workbench
from gunspot.models.activations import count_uncached
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.search.paper import PaperOptions, Study
from gunspot.search.stacking import Problem
from gunspot.train.task import Classification
from gunspot.train.trial import Trial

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


def _measure(session: Session[Workbench], trial: Trial) -> _Pace:
    bench = session.bench
    network = bench.network(trial.part(NetworkSpec))
    per_photo, sample = trunk_pace(session, network.spec)
    trunk_seconds = per_photo * count_uncached(network, session.dataset.photos)

    def epoch(size: int) -> float:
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
        return epoch_seconds(session.workers, problem, trial)

    full_size = len(bench.splits["train"])
    epoch(2)  # Compiles the update rule.
    size = min(_TYPICAL_BATCH, full_size)
    while (seconds := epoch(size)) < _LONG_ENOUGH and size < full_size:
        size = min(4 * size, full_size)
    weights = sum(p.numel() for p in network.tail(trial.part(HeadShape), [0.0], 0).parameters())
    return _Pace(trunk_seconds, seconds * full_size / size, weights)
