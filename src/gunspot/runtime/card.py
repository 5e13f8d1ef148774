"""What rides inside model.onnx, so that the file is complete by itself."""

import json
import math
from dataclasses import asdict, dataclass, field

import numpy as np
from numpy.typing import NDArray

from gunspot.base.errors import GunspotError
from gunspot.media.preprocess import Preprocessing

METADATA_KEY = "gunspot"
MODEL_FILE = "model.onnx"
FORMAT = 3
"""A classifier is still written as format 1, so earlier releases can use it."""

Features = NDArray[np.float32]


@dataclass(frozen=True)
class BoxSettings:
    threshold: float
    weight: float = 1.0
    shift: float = 0.0
    """These two turn the log-odds of a photo's best box into those of a handgun in it."""
    second_look: bool = False
    """Whether the numbers above were set on boxes that got one. In format 2 they were not."""

    def photo_score(self, best: float) -> float:
        return _probability(self.weight * box_odds(best) + self.shift)


@dataclass(frozen=True)
class WholePhoto:
    """The log-odds of a handgun, from a detector's features of a photo and its best box there."""

    weights: tuple[float, ...] = field(repr=False)
    box_weight: float
    shift: float

    def score(self, best: float, features: Features) -> float:
        seen = float(features @ np.array(self.weights))
        return _probability(seen + self.box_weight * box_odds(best) + self.shift)


def _probability(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


def box_odds(score: float) -> float:
    score = min(max(score, 0.01), 1 - 1e-6)
    return math.log(score / (1 - score))


@dataclass(frozen=True)
class ModelCard:
    positive_folders: tuple[str, ...]
    negative_folders: tuple[str, ...]
    threshold: float
    preprocessing: Preprocessing
    backbone: str
    synthetic: bool = False
    """Trained on the demo's drawings, and so of no use on photos."""
    boxes: BoxSettings | None = None
    """For a detector."""
    whole_photo: WholePhoto | None = None
    same_boxes_as: str | None = None
    """The digest of an earlier file, under which sites and runs know this detector."""

    def photo_score(self, best: float, features: Features | None) -> float:
        """A detector's, where `best` is the score of its best box."""
        assert self.boxes
        by_box = self.boxes.photo_score(best)
        if self.whole_photo is None or features is None:
            return by_box
        # A small gun hardly shows in the whole, so a box that `detect` draws is never overruled.
        return max(self.whole_photo.score(best, features), by_box * (best >= self.boxes.threshold))

    @property
    def box_threshold(self) -> float:
        return self.threshold if self.boxes is None else self.boxes.threshold

    @property
    def class_names(self) -> tuple[str, str]:
        """For no alarm and for an alarm: the folder's name, where the class has just one."""
        negative, positive = self.negative_folders, self.positive_folders
        return (
            negative[0] if len(negative) == 1 else "no_handgun",
            positive[0] if len(positive) == 1 else "handgun",
        )

    def label(self, score: float) -> str:
        return self.class_names[bool(score >= self.threshold)]

    def to_json(self) -> str:
        kind = {"format": 3, "task": "detect"} if self.boxes else {"format": 1, "task": "classify"}
        return json.dumps({**kind, "class_names": self.class_names, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | None, source: object) -> "ModelCard":
        try:
            stored = json.loads(text or "")
            if stored["format"] > FORMAT:
                raise GunspotError(f"{source}: made by a newer gunspot. Upgrade to use it.")
            whole = stored.get("whole_photo")
            return cls(
                tuple(stored["positive_folders"]),
                tuple(stored["negative_folders"]),
                float(stored["threshold"]),
                Preprocessing(**stored["preprocessing"]),
                stored["backbone"],
                stored["synthetic"],
                BoxSettings(**stored["boxes"]) if stored.get("boxes") else None,
                WholePhoto(**whole | {"weights": tuple(whole["weights"])}) if whole else None,
                stored.get("same_boxes_as"),
            )
        except (ValueError, KeyError, TypeError) as error:
            raise GunspotError(
                f"{source}: an ONNX file, but not a model that gunspot made."
            ) from error
