"""Load a model file and score photos with it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from gunspot.base.errors import GunspotError, ImageError, UsageError
from gunspot.base.parallel import core_count, map_ordered
from gunspot.base.progress import log, track
from gunspot.media.images import ImageSource, describe
from gunspot.media.listing import list_images
from gunspot.runtime.card import METADATA_KEY, MODEL_FILE, ModelCard
from gunspot.runtime.engine import MAP, OUTPUT, Engine
from gunspot.runtime.explain import Evidence

Sources = ImageSource | Iterable[ImageSource]

_PHOTOS_PER_CORE = 8


@dataclass(frozen=True)
class Prediction:
    """Either `label` and `score`, or `error`."""

    path: str
    label: str | None = None
    score: float | None = None
    """The probability of a handgun."""
    error: str | None = None
    evidence: Evidence | None = field(default=None, repr=False, compare=False)
    """Where the model looked, if it was asked to explain."""


class Model:
    def __init__(self, graph: bytes, path: Path) -> None:
        self.path = path
        self.graph = graph
        self._engines: dict[int, Engine] = {}
        try:
            engine = self._engine(core_count())
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise GunspotError(f"{path}: not an ONNX model, or a damaged one.") from error
        self.card = ModelCard.from_json(engine.metadata.get(METADATA_KEY), path)
        self.can_explain = MAP in engine.outputs

    def predict(self, sources: Sources, *, explain: bool = False) -> list[Prediction]:
        """Score files, folders, file contents, PIL images or RGB arrays: one, or many in any mix.

        An image that cannot be read gives a prediction with `error` set, and the rest go on.
        """
        return list(self.predict_each(sources, explain=explain))

    def predict_each(self, sources: Sources, *, explain: bool = False) -> Iterator[Prediction]:
        """`predict`, giving each result as soon as it is ready, in order."""
        if explain and not self.can_explain:
            raise UsageError(
                f"{self.path} cannot show where it looked: it holds no map. AlexNet has none, and "
                "nor has a model made by gunspot 0.1, which can be tuned again to get one."
            )
        images, outputs = list(_expand(sources)), [OUTPUT, *[MAP] * explain]
        # A second engine takes as long to start as several photos take to score.
        if len(images) < _PHOTOS_PER_CORE * core_count():
            return (self._predict(image, self._engine(core_count()), outputs) for image in images)
        engine = self._engine(1)
        results = map_ordered(lambda image: self._predict(image, engine, outputs), images)
        return track(results, "Scoring", len(images))

    def _predict(self, source: ImageSource, engine: Engine, outputs: list[str]) -> Prediction:
        try:
            pixels = self.card.preprocessing.pixels(source)
        except ImageError as error:
            return Prediction(describe(source), error=error.reason)
        probabilities, *evidence = (values[0] for values in engine.run(pixels[None], outputs))
        score = float(probabilities[1])
        if not 0 <= score <= 1:
            raise GunspotError(f"{self.path}: the model is damaged: it gave the score {score}.")
        return Prediction(describe(source), self.card.label(score), score, None, *evidence)

    def _engine(self, threads: int) -> Engine:
        if threads not in self._engines:
            self._engines[threads] = Engine(self.graph, threads)
        return self._engines[threads]


ModelSource = Model | str | os.PathLike[str] | None


def load(model: ModelSource) -> Model:
    """Open a run folder or its model.onnx."""
    if isinstance(model, Model):
        return model
    if model is None:
        raise UsageError(
            "Name a model with --model RUN. `gunspot tune PHOTOS --out RUN` makes one."
        )
    path = Path(model)
    if not path.exists():
        raise UsageError(f"{path} does not exist. A model is a run folder or its {MODEL_FILE}.")
    if path.is_dir():
        if not (path / MODEL_FILE).exists():
            raise GunspotError(
                f"{path} holds no {MODEL_FILE}. If its run was stopped, run it again to resume."
            )
        path /= MODEL_FILE
    loaded = Model(path.read_bytes(), path)
    if loaded.card.synthetic:
        log.warning("This model learned from synthetic drawings. It is of no use on real photos.")
    return loaded


def predict(
    sources: Sources, model: ModelSource = None, *, explain: bool = False
) -> list[Prediction]:
    """`load(model).predict(sources)`."""
    return load(model).predict(sources, explain=explain)


def _expand(sources: Sources) -> Iterator[ImageSource]:
    if isinstance(sources, str | os.PathLike) and Path(sources).is_dir():
        images = list_images(Path(sources))
        if not images:
            log.warning("%s holds no images.", sources)
        yield from images
    elif isinstance(sources, np.ndarray) and sources.ndim == 4:
        yield from sources
    elif isinstance(sources, str | os.PathLike | bytes | Image.Image | np.ndarray):
        yield sources
    else:
        for source in sources:
            yield from _expand(source)
