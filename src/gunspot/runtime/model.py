"""Load a model file, and score or search photos and video with it."""

import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from gunspot.base.errors import GunspotError, ImageError, UsageError
from gunspot.base.parallel import core_count, map_ordered
from gunspot.base.progress import log
from gunspot.media.boxes import Box
from gunspot.media.images import ImageSource, Picture, describe, read_image
from gunspot.media.listing import Sources, expand, is_video
from gunspot.media.preprocess import Preprocessing
from gunspot.media.video import Frame, Readable, sample_frames
from gunspot.metrics.detection import Boxes
from gunspot.runtime import pyramid, seal
from gunspot.runtime.card import METADATA_KEY, MODEL_FILE, Features, ModelCard
from gunspot.runtime.cores import Cores, keep_busy
from gunspot.runtime.detections import Detection, Found
from gunspot.runtime.engine import FEATURES, MAP, OUTPUT, Engine
from gunspot.runtime.explain import Evidence, box_around_focus, evidence_of_boxes
from gunspot.runtime.second_look import WORTH_A_LOOK, look_again

_Read = tuple[ImageSource, Picture | ImageError]

PACKAGED = Path(__file__).with_name("packaged") / MODEL_FILE
_WHOLE_PHOTO = Preprocessing(256)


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
    """A classifier or a detector. Either can `predict` and `detect`."""

    def __init__(self, graph: bytes, path: Path, cores: int | None = None) -> None:
        """`cores` is how many may share one image. Callers with threads of their own give 1."""
        self.path = path
        self.graph = graph
        if seal.is_broken(graph):
            raise GunspotError(
                f"{path}: the model is damaged. Copy it again, or if you changed it on purpose, "
                f"remove {seal.KEY} from its metadata."
            )
        try:
            self._cores = Cores(graph, cores or core_count())
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise GunspotError(f"{path}: not an ONNX model, or a damaged one.") from error
        engine = self._cores.together
        self.card = ModelCard.from_json(engine.metadata.get(METADATA_KEY), path)
        self.can_explain = MAP in engine.outputs or self.card.boxes is not None

    @cached_property
    def digest(self) -> str:
        return self.card.same_boxes_as or hashlib.sha256(self.graph).hexdigest()

    def predict(self, sources: Sources, *, explain: bool = False) -> list[Prediction]:
        """Score files, folders, file contents, PIL images or RGB arrays: one, or many in any mix.

        An image that cannot be read gives a prediction with `error` set, and the rest go on.
        """
        return list(self.predict_each(sources, explain=explain))

    def predict_each(self, sources: Sources, *, explain: bool = False) -> Iterator[Prediction]:
        """`predict`, giving each result as soon as it is ready, in order."""
        if explain:
            self._need_map("show where it looked")
        return self._cores.each(list(expand(sources)), self._read, partial(self._predict, explain))

    def detect(
        self, sources: Sources, *, threshold: float | None = None, every: float | None = None
    ) -> list[Detection]:
        """Find handguns in what `predict` takes, and in video files, a result for each frame.

        With `every`, only one frame is searched in each span of that many seconds.
        """
        return list(self.detect_each(sources, threshold=threshold, every=every))

    def detect_each(
        self,
        sources: Sources,
        *,
        threshold: float | None = None,
        every: float | None = None,
        keep_images: bool = False,
    ) -> Iterator[Detection]:
        """`detect`, giving each result as soon as it is ready, in order."""
        if threshold is not None and not 0 <= threshold <= 1:
            raise UsageError(f"The threshold is a score from 0 to 1, not {threshold:g}.")
        if every is not None and not 0 < every < math.inf:
            raise UsageError(f"--every is a number of seconds above 0, not {every:g}.")
        self.check_boxes()
        least = self.card.box_threshold if threshold is None else threshold
        return self._detect_all(list(expand(sources, videos=True)), least, every, keep_images)

    def check_boxes(self) -> None:
        if self.card.boxes is None:
            self._need_map("draw boxes")
            log.warning(
                "This model is a classifier. It gives one coarse box at most, from its map."
            )

    def search(self, image: Image.Image, least: float, windows: Sequence[Box]) -> Boxes:
        """The boxes in those parts of an upright frame. A classifier looks at all of it."""
        return self._boxes(self._cores.together, image, least, windows)

    def rough_features(self, images: Sequence[Path]) -> Features:
        """What a detector's backbone sees in each whole image, from as few pixels as it takes."""
        seen = self._cores.each(images, partial(read_image, at_least=_WHOLE_PHOTO.size), _features)
        return np.array(list(seen))

    def examine(self, images: Sequence[Path]) -> list[tuple[Detection, Features | None]]:
        """All that a detector finds in each image, and what `predict` weighs besides."""
        has_features = FEATURES in self._cores.together.outputs

        def both(engine: Engine, read: _Read) -> tuple[Detection, Features | None]:
            found, picture = self._in_image(pyramid.LEAST_SCORE, False, engine, read), read[1]
            if has_features and isinstance(picture, Picture):
                return found, _features(engine, picture)
            return found, None

        return list(self._cores.each(images, self._read, both))

    def _detect_all(
        self, sources: list[ImageSource], least: float, every: float | None, keep: bool
    ) -> Iterator[Detection]:
        in_image = partial(self._in_image, least, keep)

        def in_frame(name: str, frame: Frame) -> Detection:
            image = frame.image()
            found = in_image(self._cores.apart(), (name, Picture(image, image.size)))
            return replace(found, time=round(frame.time, 6))

        for videos, run in groupby(sources, is_video):
            if not videos:
                yield from self._cores.each(list(run), self._read, in_image)
                continue
            self._cores.apart()
            for name in map(describe, run):
                frames = Readable(Path(name), name)
                chosen = sample_frames(frames, every) if every else frames
                yield from map_ordered(partial(in_frame, name), chosen)
                if frames.error:
                    reason = str(frames.error).removeprefix(f"{name}: ").removesuffix(".")
                    yield Detection(name, error=reason)

    def _in_image(self, least: float, keep: bool, engine: Engine, read: _Read) -> Detection:
        source, picture = read
        if isinstance(picture, ImageError):
            return Detection(describe(source), error=picture.reason)
        scale = np.divide(picture.size, picture.image.size)
        boxes = self._boxes(engine, picture.image, least) * [*scale, *scale, 1]
        boxes[:, :4] = boxes[:, :4].round(2)
        found = tuple(Found(*box) for box in boxes.tolist())
        image = picture.image if keep else None
        return Detection(describe(source), found, *picture.size, image=image)

    def _read(self, source: ImageSource) -> _Read:
        try:
            return source, read_image(source, at_least=self._pixels_wanted)
        except ImageError as error:
            return source, error

    def _predict(self, explain: bool, engine: Engine, read: _Read) -> Prediction:
        source, picture = read
        if isinstance(picture, ImageError):
            hint = ". For a video, use `detect`" * is_video(source)
            return Prediction(describe(source), error=picture.reason + hint)
        image = picture.image
        if self.card.boxes is None:
            score, evidence = self._classify(engine, image, explain)
        else:
            boxes = self._found(engine, image, pyramid.LEAST_SCORE if explain else 1)
            features = _features(engine, picture) if self.card.whole_photo else None
            score = float(self.card.photo_score(boxes[:, 4].max(initial=0), features))
            evidence = evidence_of_boxes(boxes, image.size) if explain else None
        return Prediction(describe(source), self.card.label(score), score, None, evidence)

    def _boxes(
        self, engine: Engine, image: Image.Image, least: float, windows: Sequence[Box] | None = None
    ) -> Boxes:
        if self.card.boxes is not None:
            boxes = self._found(engine, image, least, windows)
            return boxes[boxes[:, 4] >= least]
        score, evidence = self._classify(engine, image, explain=True)
        assert evidence is not None
        box = [*box_around_focus(evidence).scaled(*image.size), score]
        return np.array([box] * (score >= least)).reshape(-1, 5)

    def _found(
        self, engine: Engine, image: Image.Image, least: float, windows: Sequence[Box] | None = None
    ) -> Boxes:
        """A detector's boxes of `least` or more, and always its best one."""
        run_all = partial(self._cores.run_all, engine)
        if not (self.card.boxes and self.card.boxes.second_look):
            return pyramid.search(run_all, image, least, windows)
        candidates = pyramid.search(run_all, image, min(least, WORTH_A_LOOK), windows)
        boxes = look_again(engine, image, candidates)
        return boxes[boxes[:, 4] >= pyramid.LEAST_SCORE]

    def _classify(
        self, engine: Engine, image: Image.Image, explain: bool
    ) -> tuple[float, Evidence | None]:
        pixels = self.card.preprocessing.resized(image)
        probabilities, *evidence = engine.run(pixels[None], [OUTPUT, *[MAP] * explain])
        score = float(probabilities[0, 1])
        if not 0 <= score <= 1:
            raise GunspotError(f"{self.path}: the model is damaged: it gave the score {score}.")
        return score, evidence[0][0] if explain else None

    @property
    def _pixels_wanted(self) -> int:
        return self.card.preprocessing.size if self.card.boxes is None else pyramid.SHORTEST_READ

    def _need_map(self, purpose: str) -> None:
        if not self.can_explain:
            raise UsageError(
                f"{self.path} cannot {purpose}: it holds no map. AlexNet has none, and nor has a "
                "model made by gunspot 0.1, which can be tuned again to get one."
            )


def _features(engine: Engine, picture: Picture) -> Features:
    return engine.run(_WHOLE_PHOTO.resized(picture.image)[None], [FEATURES])[0][0]


ModelSource = Model | str | os.PathLike[str] | None


def load(model: ModelSource = None, *, cores: int | None = None) -> Model:
    """Open a run folder or its model.onnx, or with neither, the packaged detector."""
    if isinstance(model, Model):
        return model if cores is None else Model(model.graph, model.path, cores)
    path = _model_file(model)
    loaded = Model(path.read_bytes(), path, cores)
    if loaded.card.synthetic:
        log.warning("This model learned from synthetic drawings. It is of no use on real photos.")
    return loaded


def load_for(sources: Sequence[ImageSource], model: ModelSource) -> Model:
    """For these files alone. Most such jobs then start one engine, and not two."""
    apart = keep_busy(len(sources)) or all(map(is_video, sources))
    return load(model, cores=1 if apart and not isinstance(model, Model) else None)


def _model_file(model: str | os.PathLike[str] | None) -> Path:
    if model is None or (str(model) == "packaged" and not Path(model).exists()):
        return PACKAGED
    path = Path(model)
    if not path.exists():
        raise UsageError(f"{path} does not exist. A model is a run folder or its {MODEL_FILE}.")
    if path.is_dir() and not (path / MODEL_FILE).exists():
        raise GunspotError(
            f"{path} holds no {MODEL_FILE}. If its run was stopped, run it again to resume."
        )
    return path / MODEL_FILE if path.is_dir() else path


def predict(
    sources: Sources, model: ModelSource = None, *, explain: bool = False
) -> list[Prediction]:
    """`load(model).predict(sources)`."""
    return list(predict_each(sources, model, explain))


def predict_each(sources: Sources, model: ModelSource, explain: bool) -> Iterator[Prediction]:
    files = list(expand(sources))
    return load_for(files, model).predict_each(files, explain=explain)
