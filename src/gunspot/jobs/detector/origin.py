"""What a detector starts from: an earlier detector, or a classifier's backbone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gunspot.base.errors import UsageError
from gunspot.jobs.finish import WEIGHTS_FILE
from gunspot.jobs.run_folder import PLAN_FILE, Plan, read_json
from gunspot.media.classes import Split
from gunspot.models.detector_file import read_detector, restore
from gunspot.models.tail import Tail, Weights
from gunspot.runtime.model import Model, load
from gunspot.search.checkpoints import load_weights

_ABOVE_THE_BACKBONE = re.compile(r"^(trunk\.1\.|tail\.stages\.(1\.)?)(network\.)?")


@dataclass(frozen=True)
class Origin:
    model: Model
    layout: dict[str, Any]
    """The settings that the new network must share with it."""
    weights: Weights = field(repr=False)
    splits: dict[str, Split] = field(repr=False)
    """Of the photos that it knew, by digest."""
    folders: list[str] = field(default_factory=list)
    """Where a detector's photos were."""

    @property
    def is_detector(self) -> bool:
        return self.model.card.boxes is not None

    def pass_on(self, tail: Tail) -> Tail:
        if self.is_detector:
            return restore(tail, self.weights, self.model.path)
        tail.load_state_dict(self.weights, strict=False)
        return tail

    def to_replay(self, roots: Sequence[Path]) -> list[str]:
        """Its photos that are still there and are not named again. They keep its recall alive."""
        named = [root.resolve() for root in roots]
        return [
            folder
            for folder, path in zip(self.folders, map(Path, self.folders), strict=True)
            if path.is_dir()
            and not any(path.is_relative_to(root) or root.is_relative_to(path) for root in named)
        ]


def open_origin(source: str) -> Origin:
    """`source` is a run, a model file or "packaged"."""
    model = load(source)
    plan_file, saved = model.path.with_name(PLAN_FILE), model.path.with_name(WEIGHTS_FILE)
    plan = read_json(plan_file, Plan) if plan_file.is_file() else None
    splits = {digest: split for digest, (split, _) in (plan.splits if plan else {}).items()}
    if model.card.boxes:
        backbone, shape, weights = read_detector(model.graph)
        # All its weights come from the file, so no backbone is downloaded.
        layout = {"backbone": backbone, "pretrained": False, **shape.model_dump()}
        return Origin(model, layout, weights, splits, plan.lineage.folders if plan else [])
    # Of a cascade, only the screen is fast enough.
    layout = {"backbone": model.card.backbone.partition(" + ")[0]}
    weights = {
        _ABOVE_THE_BACKBONE.sub("stages.1.network.", name): value
        for name, value in (load_weights(saved) if saved.is_file() else {}).items()
    }
    return Origin(model, layout, weights, splits)


def open_teacher(source: str) -> Model:
    model = load(source)
    if model.card.boxes is None:
        raise UsageError(f"{model.path} is a classifier. A teacher must be a detector.")
    return model
