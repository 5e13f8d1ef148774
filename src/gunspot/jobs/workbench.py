"""A run's photos, as each network sees them."""

import functools
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from gunspot.base.deadline import Deadline
from gunspot.base.workers import Workers
from gunspot.dataset.photos import Photo
from gunspot.media.classes import SPLITS
from gunspot.metrics.curves import Labels, Scores
from gunspot.models.activations import activations
from gunspot.models.network import Network
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.models.tail import Tail, Weights
from gunspot.search.stacking import Problem
from gunspot.train.task import Classification, Distillation, MakeTail, handgun_odds, standardized_by
from gunspot.train.trial import Trial

_NETWORKS_HELD = 4
_SECONDS_TO_REPORT = 8.0


@dataclass(frozen=True)
class Scored:
    photos: list[Photo]
    scores: Scores

    @property
    def labels(self) -> Labels:
        return labels_of(self.photos)


class Bench(ABC):
    """Turns a run's photos into what a search trains on."""

    def __init__(
        self, photos: Iterable[Photo], workers: Workers, deadline: Deadline | None = None
    ) -> None:
        # In order of content, so that renaming files or folders changes no result.
        ordered = sorted(photos, key=lambda photo: (photo.digest, photo.positive))
        self.splits = {split: [p for p in ordered if p.split == split] for split in SPLITS}
        self._workers = workers
        self._deadline = deadline or Deadline()

    @abstractmethod
    def check(self, spec: NetworkSpec) -> None:
        """Raise if the network cannot be built."""

    @abstractmethod
    def problem(self, spec: NetworkSpec) -> Problem:
        """Training and validation photos only."""


class Workbench(Bench):
    """A classifier's. It holds one network's activations at a time, which can take gigabytes."""

    def __init__(
        self, photos: Iterable[Photo], workers: Workers, deadline: Deadline | None = None
    ) -> None:
        super().__init__(photos, workers, deadline)
        self.network = functools.lru_cache(_NETWORKS_HELD)(Network)
        self._taught: Mapping[str, float] | None = None
        self._narrowed: dict[NetworkSpec, tuple[list[Photo], list[Photo]]] = {}
        self._problem: dict[NetworkSpec, Problem] = {}

    def narrow(self, spec: NetworkSpec, train: list[Photo], val: list[Photo]) -> None:
        """Let a network learn from only these photos."""
        self._narrowed[spec] = train, val

    def teach(self, scores: Mapping[str, float]) -> None:
        """Let every network learn from a teacher's scores too, given by the photos' digests."""
        self._taught = scores

    def is_narrowed(self, trial: Trial) -> bool:
        return trial.part(NetworkSpec) in self._narrowed

    def is_whole(self, trial: Trial) -> bool:
        """Whether its scores are on all the validation photos."""
        return not (trial.sample or self.is_narrowed(trial))

    def photos_for(self, spec: NetworkSpec) -> tuple[list[Photo], list[Photo]]:
        """Those that a network trains on, and those that it is validated on."""
        train, val = (_sample(self.splits[split], spec.sample) for split in ("train", "val"))
        return self._narrowed.get(spec, (train, val))

    def check(self, spec: NetworkSpec) -> None:
        _ = self.network(spec).features

    def problem(self, spec: NetworkSpec) -> Problem:
        if spec not in self._problem:
            self.release()
            network = self.network(spec)
            task = self._task(network, *self.photos_for(spec))
            make_tail: MakeTail = network.tail
            if spec.standardize:
                make_tail = standardized_by(task.train_inputs, network.tail)
            self._problem[spec] = Problem(
                task, network.features, make_tail, network.stages is not None, network.has_cells
            )
        return self._problem[spec]

    def release(self) -> None:
        self._problem.clear()

    def trained_tail(self, trial: Trial, weights: Weights, network: Network | None = None) -> Tail:
        network = network or self.network(trial.part(NetworkSpec))
        tail = network.tail(trial.part(HeadShape), [trial.dropout], trial.seed)
        tail.load_weights(0, weights)
        return tail

    def inputs(self, trial: Trial, photos: Sequence[Photo]) -> NDArray[Any]:
        return activations(self.network(trial.part(NetworkSpec)), photos, self._workers)

    def odds(self, trial: Trial, weights: Weights, photos: Sequence[Photo]) -> Scores:
        """The raw log-odds of a handgun."""
        if not photos:
            return np.empty(0)
        return handgun_odds(self.trained_tail(trial, weights), self.inputs(trial, photos))

    def _task(self, network: Network, train: list[Photo], val: list[Photo]) -> Classification:
        spec, deadline, started = network.spec, self._deadline, time.monotonic()
        inputs = activations(network, train + val, self._workers, check=deadline.check)
        # The test photos are still to go through, should this network win.
        tested = len(self.splits["test"]) / len(self.splits["val"]) * len(val) / len(inputs)
        seconds = _SECONDS_TO_REPORT + tested * (time.monotonic() - started)
        deadline.reserve = (
            deadline.reserve + seconds if spec in self._narrowed else max(deadline.reserve, seconds)
        )
        train_inputs, val_inputs = inputs[: len(train)], inputs[len(train) :]
        from_pixels = network.trunk is None
        if spec.augment and not from_pixels:
            mirrored = activations(
                network, train, self._workers, mirrored=True, check=deadline.check
            )
            train_inputs, val_inputs = np.concatenate([train_inputs, mirrored]), val_inputs.copy()
        parts = train_inputs, labels_of(train), val_inputs, labels_of(val)
        if self._taught is None:
            return Classification(*parts, spec.augment and from_pixels)
        scores = np.array([self._taught[photo.digest] for photo in train])
        return Distillation(*parts, spec.augment and from_pixels, teacher=scores)


def labels_of(photos: Sequence[Photo]) -> Labels:
    return np.array([photo.positive for photo in photos], bool)


def as_scored(photos: list[Photo], odds: Scores) -> Scored:
    return Scored(photos, expit(odds))


def _sample(photos: list[Photo], count: int | None) -> list[Photo]:
    """The first of each class. The order of content is as good as a random one."""
    if count is None or count >= len(photos):
        return photos
    classes = ([photo for photo in photos if photo.positive == kind] for kind in (False, True))
    return [p for own in classes for p in own[: math.ceil(count * len(own) / len(photos))]]
