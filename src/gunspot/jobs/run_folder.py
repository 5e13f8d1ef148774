"""A run's folder: who may write to it, and the plan that a resumed run follows."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.files import LEFT_BY_A_KILL, write_text
from gunspot.base.progress import log
from gunspot.dataset.photos import Photo, data_hash
from gunspot.media.classes import Split
from gunspot.media.listing import is_clutter
from gunspot.report.summary import SUMMARY_FILE, Summary
from gunspot.runtime.card import MODEL_FILE

Stored = TypeVar("Stored", bound=BaseModel)

PLAN_FILE = "plan.json"
_LOCK_FILE = ".gunspot.lock"
_DEMO_FOLDER = "demo-photos"


class Sizing(BaseModel):
    """How much the machine and the time allowed."""

    experts: int = 0
    share: float = 0.0
    """Of the photos, which go on to a cascade's experts."""
    shorter: dict[str, int] = {}
    """A detector's `epochs` and `scenes`, where they were cut."""


class Lineage(BaseModel):
    """What a detector learns from."""

    folders: list[str] = []
    """Of photos, with those that are replayed."""
    replayed: list[str] = []
    models: list[str] = []
    """The hashes of --from and --teacher."""


class Plan(BaseModel):
    format: Literal[1] = 1
    command: str
    settings: dict[str, Any]
    data_hash: str
    splits: dict[str, tuple[Split, int]]
    """The split and group of each photo, by its SHA-256."""
    sizing: Sizing | None = None
    lineage: Lineage = Lineage()

    def placed(self, photos: list[Photo]) -> list[Photo]:
        splits = self.splits
        if lost := next((photo for photo in photos if photo.digest not in splits), None):
            raise GunspotError(
                f"The run's {PLAN_FILE} is damaged: it has no split for {lost.path}. "
                "Tune into another --out."
            )
        return [replace(p, split=splits[p.digest][0], group=splits[p.digest][1]) for p in photos]


@dataclass(frozen=True)
class Run:
    """A finished run."""

    folder: Path
    summary: Summary

    @property
    def model(self) -> Path:
        return self.folder / MODEL_FILE

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def __fspath__(self) -> str:
        return str(self.folder)


class RunFolder:
    def __init__(self, path: Path, command: str, settings: BaseModel) -> None:
        self.path = path
        self.journal = path / "journal.log"
        self.checkpoints = path / "checkpoints"
        self.demo_photos = path / _DEMO_FOLDER
        self.command = command
        self.settings = settings.model_dump(mode="json")
        self._defaults = type(settings)().model_dump(mode="json")
        self._plan_file = path / PLAN_FILE
        self._plan = self._own_plan()
        self._lineage = Lineage()

    def planned_lineage(self, wanted: Lineage) -> Lineage:
        if self._plan and self._plan.lineage.models not in ([], wanted.models):
            raise UsageError(
                f"{self.path} holds a run whose --from or --teacher model has changed since. "
                "Choose another --out."
            )
        self._lineage = self._plan.lineage if self._plan else wanted
        return self._lineage

    def planned_splits(self, photos: list[Photo]) -> list[Photo]:
        """A resumed run gets its photos back in their saved splits, and refuses other photos."""
        if self._plan is None:
            return photos
        if self._plan.data_hash != data_hash(photos):
            raise UsageError(
                f"{self.path} holds a run on other photos, or photos have been added, removed, "
                "renamed or relabelled since. Choose another --out."
            )
        return self._plan.placed(photos)

    def save_plan(self, photos: list[Photo]) -> None:
        if self._plan is None:
            splits = {photo.digest: (photo.split, photo.group) for photo in photos}
            self._plan = Plan(
                command=self.command,
                settings=self.settings,
                data_hash=data_hash(photos),
                splits=splits,
                lineage=self._lineage,
            )
            write_json(self._plan_file, self._plan)

    def planned_sizing(self, decide: Callable[[], Sizing]) -> Sizing:
        """Decided once, so that a run that resumes on another machine stays the same run."""
        assert self._plan
        if self._plan.sizing is None:
            self._plan.sizing = decide()
            write_json(self._plan_file, self._plan)
        return self._plan.sizing

    def finished(self) -> Run | None:
        """The summary is written last, so it marks a run as done."""
        if not (self.path / SUMMARY_FILE).exists():
            return None
        run = open_run(self.path)
        if not (run.model.exists() and run.report.exists()):
            return None
        log.info("%s is finished already.", self.path)
        return run

    def _own_plan(self) -> Plan | None:
        if not self._plan_file.exists():
            return None
        plan = read_json(self._plan_file, Plan)
        saved, wanted = ({"command": run.command, **run.settings} for run in (plan, self))
        # A setting that did not exist yet was at its default.
        saved = self._defaults | saved
        changes = [
            f"{name} is {json.dumps(value)} there and {json.dumps(wanted[name])} here"
            for name, value in saved.items()
            if wanted.get(name, value) != value
        ]
        if changes:
            raise UsageError(
                f"{self.path} holds a run with other settings: {'; '.join(changes)}. "
                "Choose another --out, or give the same settings to resume it."
            )
        return plan


@contextmanager
def claim(path: Path, command: str, settings: BaseModel) -> Iterator[RunFolder]:
    """Hold `path` for a new run, or for resuming the same one. Anything else there is refused."""
    if path.exists() and not path.is_dir():
        raise UsageError(f"{path} is a file. --out names a folder for the run.")
    is_new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    names = {entry.name for entry in path.iterdir() if not is_clutter(entry.name)}
    if PLAN_FILE not in names and names - {_DEMO_FOLDER}:
        raise UsageError(
            f"{path} is not empty and holds no run. Choose a new or empty folder for --out."
        )
    try:
        lock = FileLock(path / _LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise GunspotError(f"{path} is in use by another gunspot process.") from None
    with lock:
        try:
            folder = RunFolder(path, command, settings)
            for left_by_a_kill in path.rglob(LEFT_BY_A_KILL):
                left_by_a_kill.unlink()
            yield folder
        finally:
            if is_new and [entry.name for entry in path.iterdir()] == [_LOCK_FILE]:
                with suppress(OSError):
                    (path / _LOCK_FILE).unlink()
                    path.rmdir()


def open_run(folder: Path) -> Run:
    if not (folder / SUMMARY_FILE).is_file():
        raise UsageError(f"{folder} is not a finished run: it has no {SUMMARY_FILE}.")
    return Run(folder, read_json(folder / SUMMARY_FILE, Summary))


def write_json(path: Path, record: BaseModel) -> None:
    write_text(path, json.dumps(record.model_dump(), indent=1, allow_nan=False) + "\n")


def read_json(path: Path, kind: type[Stored]) -> Stored:
    try:
        return kind.model_validate(json.loads(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        newer = isinstance(error, ValidationError) and any(
            e["loc"] == ("format",) for e in error.errors()
        )
        if newer:
            raise GunspotError(f"{path}: written by a newer gunspot. Upgrade to read it.") from None
        mend = "Tune into another --out" if kind is Plan else "Delete it, and repeat the run"
        raise GunspotError(f"{path}: the file is damaged. {mend}.") from error
