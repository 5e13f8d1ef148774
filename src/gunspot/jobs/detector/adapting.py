"""Hold a detector against the one that it started from, so that adapting never costs recall."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gunspot.dataset.photos import Photo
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
    sources = {
        source: [index for index, photo in enumerate(photos) if photo.source == source]
        for source in sorted({photo.source for photo in photos})
    }

    def enough_below(own: Sequence[int], share: float) -> float:
        """The highest threshold at which it finds that `share` of what the old one did."""
        needed = math.ceil(share * _tally(old.part(own), old_threshold).found)
        hits, _ = found_box_scores(new.part(own).truth, new.part(own).found)
        return float([math.inf, *hits, -math.inf][min(needed, len(hits) + 1)])

    highest = min(
        enough_below(range(len(photos)), 1),
        *(enough_below(own, 1 if photos[own[0]].frame else _KEPT) for own in sources.values()),
    )
    affordable = _tally(new, highest).false_boxes <= _tally(old, old_threshold).false_boxes
    if may_lower and affordable and highest > 0:
        threshold = min(threshold, highest)
    return Adaptation(
        accepted=threshold <= highest,
        threshold=threshold,
        before={source: _tally(old.part(own), old_threshold) for source, own in sources.items()},
        after={source: _tally(new.part(own), threshold) for source, own in sources.items()},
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


def _tally(seen: Examined, threshold: float) -> Tally:
    found, false = (
        np.sum(scores >= threshold) for scores in found_box_scores(seen.truth, seen.found)
    )
    return Tally(guns=sum(map(len, seen.truth)), found=int(found), false_boxes=int(false))
