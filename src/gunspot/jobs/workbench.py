"""A run's photos, as each network sees them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gunspot.base.workers import Workers
from gunspot.dataset.photos import Photo
from gunspot.media.classes import SPLITS, Split
from gunspot.models.activations import activations
from gunspot.models.network import Network
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.models.tail import Tail, Weights
from gunspot.search.stacking import Problem
from gunspot.train.task import Classification, handgun_scores
from gunspot.train.trial import Trial


@dataclass(frozen=True)
class Scored:
    photos: list[Photo]
    scores: NDArray[np.float64]

    @property
    def labels(self) -> NDArray[np.bool_]:
        return _labels(self.photos)


class Workbench:
    """It holds one network and its activations at a time, since they can take gigabytes."""

    def __init__(self, photos: Iterable[Photo], workers: Workers) -> None:
        # In order of content, so that renaming files or folders changes no result.
        ordered = sorted(photos, key=lambda photo: (photo.digest, photo.positive))
        self.splits = {split: [p for p in ordered if p.split == split] for split in SPLITS}
        self._workers = workers
        self._networks: dict[NetworkSpec, Network] = {}
        self._problem: dict[NetworkSpec, Problem] = {}

    def network(self, spec: NetworkSpec) -> Network:
        if spec not in self._networks:
            self._networks = {spec: Network(spec)}
        return self._networks[spec]

    def problem(self, spec: NetworkSpec) -> Problem:
        """Training and validation photos only."""
        if spec not in self._problem:
            self._problem.clear()
            network, train, val = self.network(spec), self.splits["train"], self.splits["val"]
            inputs = activations(network, train + val, self._workers)
            train_inputs, val_inputs = inputs[: len(train)], inputs[len(train) :]
            from_pixels = network.trunk is None
            if spec.augment and not from_pixels:
                mirrored = activations(network, train, self._workers, mirrored=True)
                train_inputs, val_inputs = (
                    np.concatenate([train_inputs, mirrored]),
                    val_inputs.copy(),
                )
            task = Classification(
                train_inputs, _labels(train), val_inputs, _labels(val), spec.augment and from_pixels
            )
            self._problem[spec] = Problem(
                task, network.features, network.tail, network.stages is not None
            )
        return self._problem[spec]

    def trained_tail(self, trial: Trial, weights: Weights) -> Tail:
        tail = self.network(trial.part(NetworkSpec)).tail(
            trial.part(HeadShape), [trial.dropout], trial.seed
        )
        tail.load_weights(0, weights)
        return tail

    def inputs(self, trial: Trial, split: Split) -> NDArray[Any]:
        return activations(self.network(trial.part(NetworkSpec)), self.splits[split], self._workers)

    def score(self, tail: Tail, split: Split, inputs: NDArray[Any]) -> Scored:
        return Scored(self.splits[split], handgun_scores(tail, inputs))


def _labels(photos: list[Photo]) -> NDArray[np.bool_]:
    return np.array([photo.positive for photo in photos])
