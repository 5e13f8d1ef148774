"""What a detector starts from: an earlier detector, or a classifier's backbone."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gunspot.base.errors import UsageError
from gunspot.jobs.finish import WEIGHTS_FILE
from gunspot.jobs.run_folder import PLAN_FILE, Plan, read_json
from gunspot.media.classes import Split
from gunspot.models.detector_file import load_detector, read_detector, restore
from gunspot.models.tail import Tail, Weights
from gunspot.runtime.engine import Engine
from gunspot.runtime.model import load
from gunspot.search.checkpoints import load_weights

_ABOVE_THE_BACKBONE = re.compile(r"^(trunk\.1\.|tail\.stages\.(1\.)?)(network\.)?")


@dataclass(frozen=True)
class Origin:
    path: Path
    layout: dict[str, Any]
    """The settings that the new network must share with it."""
    weights: Weights = field(repr=False)
    detector: Engine | None
    """Itself, unless it is a classifier."""
    splits: dict[str, Split] = field(repr=False)
    """Of the photos that it knew, by digest."""

    def pass_on(self, tail: Tail) -> Tail:
        if self.detector:
            return restore(tail, self.weights, self.path)
        tail.load_state_dict(self.weights, strict=False)
        return tail


def open_origin(source: str) -> Origin:
    """`source` is a run or a model file."""
    model = load(source)
    plan, saved = model.path.with_name(PLAN_FILE), model.path.with_name(WEIGHTS_FILE)
    known = read_json(plan, Plan).splits if plan.is_file() else {}
    splits = {digest: split for digest, (split, _) in known.items()}
    if model.card.boxes:
        backbone, shape, weights = read_detector(model.path)
        # All its weights come from the file, so no backbone is downloaded.
        layout = {"backbone": backbone, "pretrained": False, **shape.model_dump()}
        return Origin(model.path, layout, weights, Engine(model.graph), splits)
    # Of a cascade, only the screen is fast enough.
    layout = {"backbone": model.card.backbone.partition(" + ")[0]}
    weights = {
        _ABOVE_THE_BACKBONE.sub("stages.1.network.", name): value
        for name, value in (load_weights(saved) if saved.is_file() else {}).items()
    }
    return Origin(model.path, layout, weights, None, splits)


def open_teacher(source: str) -> Tail:
    model = load(source)
    if model.card.boxes is None:
        raise UsageError(f"{model.path} is a classifier. A teacher must be a detector.")
    return load_detector(model.path)
