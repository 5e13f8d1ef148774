"""Hold a detector against the one that it started from, so that adapting never costs recall."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gunspot.dataset.photos import Photo, indices_by_source
from gunspot.metrics.detection import found_box_scores
from gunspot.report.summary import Adaptation, Notice, Tally
from gunspot.runtime.evaluate import Examined

PREVIOUS_FILE, REFUSED_FILE = "previous.onnx", "refused.onnx"

_KEPT = 0.95
"""Of the guns in replayed photos. Retraining alone moves that count by a few in a hundred."""


def judge(
    photos: Sequence[Photo],
    old: Examined,
    old_threshold: float,
    new: Examined,
    threshold: float,
    *,
    may_lower: bool,
) -> Adaptation:
    """On validation images. The new one must find as many guns in all, and in each set of frames.

    It may lower its `threshold` to do so, if that draws no more false boxes than the old one did.
    """
    sources = indices_by_source(photos)
    before = {s: _Matches(old.part(own)).tally(old_threshold) for s, own in sources.items()}
    after = {source: _Matches(new.part(own)) for source, own in sources.items()}
    overall, limits = _Matches(new), []
    for source, own in sources.items():
        share = 1 if photos[own[0]].frame else _KEPT
        limits.append(after[source].threshold_to_find(math.ceil(share * before[source].found)))
    highest = min(*limits, overall.threshold_to_find(sum(t.found for t in before.values())))
    affordable = overall.tally(highest).false_boxes <= sum(t.false_boxes for t in before.values())
    if may_lower and affordable and highest > 0:
        threshold = min(threshold, highest)
    return Adaptation(
        accepted=threshold <= highest,
        threshold=threshold,
        before=before,
        after={source: matches.tally(threshold) for source, matches in after.items()},
    )


def adaptation_notices(result: Adaptation, photos: Sequence[Photo]) -> Iterator[Notice]:
    figures = " ".join(
        f"In {source}, {result.after[source].found} of {old.guns} guns against {old.found}, and "
        f"{result.after[source].false_boxes} false boxes against {old.false_boxes}."
        for source, old in result.before.items()
    )
    if result.accepted:
        yield Notice(
            text="On held-back images it finds as many guns as the old model, or more. "
            f"{figures} To go back, use {PREVIOUS_FILE}."
        )
    else:
        yield Notice(
            text=f"The new model is refused: on held-back images it finds fewer guns. {figures} So "
            f"model.onnx and these figures are the old model's, and the new one is {REFUSED_FILE}. "
            "Add frames with a gun from a staged walk-through, and try again.",
            severe=True,
        )
    frames = [photo for photo in photos if photo.frame]
    if frames and not any(photo.boxes for photo in frames if photo.split == "val"):
        yield Notice(
            text="No held-back frame shows a gun, so recall on your cameras is unchecked. "
            "Label three or more walk-throughs."
        )
    if len(frames) == len(photos):
        yield Notice(
            text="It learned from frames alone, so it may forget guns unlike those in them. "
            "Also name a folder of handgun photos with boxes."
        )


class _Matches:
    """Boxes are matched with guns once, and then counted at any threshold."""

    def __init__(self, seen: Examined) -> None:
        self._guns = sum(map(len, seen.truth))
        self._true, self._false = found_box_scores(seen.truth, seen.found)

    def tally(self, threshold: float) -> Tally:
        found, false = (int(np.sum(scores >= threshold)) for scores in (self._true, self._false))
        return Tally(guns=self._guns, found=found, false_boxes=false)

    def threshold_to_find(self, guns: int) -> float:
        """The highest that finds so many."""
        return float([math.inf, *self._true, -math.inf][min(guns, len(self._true) + 1)])
