"""Trials' weights on disk: one safetensors file per trial and epoch."""

import json
from collections.abc import Collection
from pathlib import Path

from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load, save

from gunspot.base.errors import GunspotError
from gunspot.base.files import write_bytes
from gunspot.models.tail import Weights
from gunspot.train.loop import Progress
from gunspot.train.trial import Curves, Trial

_PARTS = ("best", "last", "states")
_CURVES = TypeAdapter(Curves)


def save_weights(path: Path, weights: Weights, metadata: dict[str, str]) -> None:
    write_bytes(path, save(weights, {"gunspot_format": "1", **metadata}))


def load_weights(path: Path) -> Weights:
    try:
        return load(path.read_bytes())
    except SafetensorError as error:
        raise GunspotError(f"{path}: the file is damaged.") from error


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._epochs: dict[str, set[int]] = {}
        for path in folder.glob("*-*.safetensors"):
            key, _, epoch = path.stem.rpartition("-")
            if epoch.isdigit():
                self._epochs.setdefault(key, set()).add(int(epoch))

    def epochs(self, trial: Trial) -> set[int]:
        return self._epochs.get(trial.key, set())

    def save(self, trial: Trial, epoch: int, progress: Progress) -> None:
        tensors = {
            f"{part}/{name}": value
            for part in _PARTS
            for name, value in getattr(progress, part).items()
        }
        metadata = {
            "trial": trial.model_dump_json(),
            "curves": _CURVES.dump_json(progress.curves).decode(),
        }
        save_weights(self._path(trial.key, epoch), tensors, metadata)
        self._epochs.setdefault(trial.key, set()).add(epoch)

    def load(self, trial: Trial, epoch: int) -> Progress | None:
        """None for a missing or damaged file. Training again gives the same weights."""
        parts: dict[str, Weights] = {part: {} for part in _PARTS}
        try:
            # From bytes, since the library's file reader takes only paths that are valid UTF-8.
            content = self._path(trial.key, epoch).read_bytes()
            for stored_name, value in load(content).items():
                part, name = stored_name.split("/", 1)
                parts[part][name] = value
            header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
            return Progress(_CURVES.validate_json(header["__metadata__"]["curves"]), **parts)
        except (OSError, SafetensorError, KeyError, ValueError):
            return None

    def drop(self, trial: Trial, before: float = float("inf")) -> None:
        self._drop(trial.key, before)

    def keep_only(self, trials: Collection[Trial]) -> None:
        for key in self._epochs.keys() - {trial.key for trial in trials}:
            self._drop(key, float("inf"))

    def _drop(self, key: str, before: float) -> None:
        for epoch in [epoch for epoch in self._epochs.get(key, ()) if epoch < before]:
            self._path(key, epoch).unlink(missing_ok=True)
            self._epochs[key].remove(epoch)

    def _path(self, key: str, epoch: int) -> Path:
        return self._folder / f"{key}-{epoch}.safetensors"
