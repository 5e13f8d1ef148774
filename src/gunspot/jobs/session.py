"""Before the search: read the photos, fix the plan, and set up the runner."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from gunspot.base.deadline import Deadline
from gunspot.base.progress import log
from gunspot.base.workers import Workers
from gunspot.dataset.load import Dataset, load_dataset
from gunspot.dataset.photos import Photo
from gunspot.jobs import records
from gunspot.jobs.run_folder import RunFolder
from gunspot.jobs.settings import RunSettings
from gunspot.jobs.workbench import Bench
from gunspot.runtime.evaluate import SPLIT_FILE
from gunspot.search.cluster import start_workers
from gunspot.search.journal import Journal
from gunspot.search.runner import Runner
from gunspot.search.space import Space

AnyBench = TypeVar("AnyBench", bound=Bench)

_SET_ASIDE_SHOWN = 20


@dataclass(frozen=True)
class Session(Generic[AnyBench]):
    folder: RunFolder
    dataset: Dataset
    workers: Workers
    bench: AnyBench
    runner: Runner
    deadline: Deadline


def read_photos(root: Path, folder: RunFolder, settings: RunSettings) -> Dataset:
    return as_planned(load_dataset(root, settings.positive, settings.split_seed), folder)


def as_planned(dataset: Dataset, folder: RunFolder) -> Dataset:
    """For a resumed run, the photos must be the planned ones, and keep their planned splits."""
    _describe(dataset)
    return replace(dataset, photos=folder.planned_splits(dataset.photos))


@contextmanager
def start(
    make_bench: Callable[[list[Photo], Workers, Deadline], AnyBench],
    folder: RunFolder,
    dataset: Dataset,
    spaces: Sequence[Space],
    seeds: Sequence[int],
    ray: str | None,
    deadline: Deadline | None = None,
) -> Iterator[Session[AnyBench]]:
    deadline = deadline or Deadline()
    with closing(start_workers(ray)) as workers:
        bench = make_bench(dataset.photos, workers, deadline)
        # A network that cannot be built must fail before there is a plan, which would bind --out.
        for spec in (spec for space in spaces for spec in space.networks()):
            bench.check(spec)
        folder.save_plan(dataset.photos)
        records.write_split(folder.path / SPLIT_FILE, dataset.photos)
        journal = Journal(folder.journal, spaces[0].distributions())
        if journal.outcomes:
            log.info("Resuming: %d trainings are done.", len(journal.outcomes))
        runner = Runner(journal, folder.checkpoints, bench.problem, workers, seeds, deadline)
        yield Session(folder, dataset, workers, bench, runner, deadline)


def _describe(dataset: Dataset) -> None:
    for file in dataset.set_aside[:_SET_ASIDE_SHOWN]:
        log.warning("Set aside %s: %s", file.name, file.reason)
    if len(dataset.set_aside) > _SET_ASIDE_SHOWN:
        log.warning(
            "Set aside %d more. The report lists them.", len(dataset.set_aside) - _SET_ASIDE_SHOWN
        )
    for positive, kind in ((True, "With a handgun"), (False, "Without")):
        own = [photo for photo in dataset.photos if photo.positive == positive]
        places = sorted({photo.source if photo.frame else photo.folder for photo in own})
        log.info("%s: %d photos%s", kind, len(own), f" in {', '.join(places)}" * bool(own))
