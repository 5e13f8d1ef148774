"""Load a model file and score photos with it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from gunspot.base.errors import GunspotError, ImageError, UsageError
from gunspot.base.parallel import core_count, map_ordered
from gunspot.base.progress import log, track
from gunspot.media.images import ImageSource, describe
from gunspot.media.listing import list_images
from gunspot.runtime.card import METADATA_KEY, MODEL_FILE, ModelCard
from gunspot.runtime.engine import Engine

Sources = ImageSource | Iterable[ImageSource]


@dataclass(frozen=True)
class Prediction:
    """Either `label` and `score`, or `error`."""

    path: str
    label: str | None = None
    score: float | None = None
    """The probability of a handgun."""
    error: str | None = None


class Model:
    def __init__(self, graph: bytes, path: Path) -> None:
        self.path = path
        self._graph = graph
        self._engines: dict[int, Engine] = {}
        try:
            metadata = self._engine(core_count()).metadata
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise GunspotError(f"{path}: not an ONNX model, or a damaged one.") from error
        self.card = ModelCard.from_json(metadata.get(METADATA_KEY), path)

    def predict(self, sources: Sources) -> list[Prediction]:
        """Score files, folders, file contents, PIL images or RGB arrays: one, or many in any mix.

        An image that cannot be read gives a prediction with `error` set, and the rest go on.
        """
        return list(self.predict_each(sources))

    def predict_each(self, sources: Sources) -> Iterator[Prediction]:
        """`predict`, giving each result as soon as it is ready, in order."""
        images = list(_expand(sources))
        if len(images) < core_count():
            return (self._predict(image, self._engine(core_count())) for image in images)
        engine = self._engine(1)
        results = map_ordered(lambda image: self._predict(image, engine), images)
        return track(results, "Scoring", len(images))

    def _predict(self, source: ImageSource, engine: Engine) -> Prediction:
        try:
            pixels = self.card.preprocessing.pixels(source)
        except ImageError as error:
            return Prediction(describe(source), error=error.reason)
        score = float(engine(pixels[None])[0, 1])
        if not 0 <= score <= 1:
            raise GunspotError(f"{self.path}: the model is damaged: it gave the score {score}.")
        return Prediction(describe(source), self.card.label(score), score)

    def _engine(self, threads: int) -> Engine:
        if threads not in self._engines:
            self._engines[threads] = Engine(self._graph, threads)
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


def predict(sources: Sources, model: ModelSource = None) -> list[Prediction]:
    """`load(model).predict(sources)`."""
    return load(model).predict(sources)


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
