"""How a detector did on photos with known boxes. Matching and AP are pycocotools'."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gunspot.metrics.curves import Labels, Scores
from gunspot.metrics.rates import Rate

Boxes = NDArray[Any]
"""A row of x1, y1, x2, y2 in pixels per box. Found boxes have their score as a fifth column."""

FALSE_BOX_RATES = (0.01, 0.05, 0.2)
_SIZES = ("small", "medium", "large")
_RESAMPLES = 200
_CURVE_POINTS = 200


@dataclass(frozen=True)
class BoxEvaluation:
    """A true box is found by one that overlaps it by half (IoU). AP is None with no true box."""

    images: int
    ap50: float | None
    ap50_interval: tuple[float, float] | None
    """95%, from resampling groups of images."""
    ap: float | None
    """The mean over overlaps from 0.5 to 0.95."""
    ap50_by_size: dict[str, float | None]
    """Small is under 32 x 32 pixels, and large over 96 x 96."""
    box_threshold: float
    box_recall: Rate
    false_boxes: int
    empty_images_flagged: Rate
    recall_at_false_boxes: dict[str, Rate]
    """By false boxes per image. These read the curve, and no threshold was fixed beforehand."""
    curve: list[tuple[float, float]]
    """False boxes per image, and recall."""


@dataclass(frozen=True)
class _Matched:
    """Every found box, the surest first."""

    scores: Scores
    hits: Labels
    images: NDArray[np.int64]
    precision: Scores
    """pycocotools' table: overlap x recall x size, with all sizes first."""


def evaluate_boxes(
    truth: Sequence[Boxes], found: Sequence[Boxes], threshold: float, groups: Sequence[Any] = ()
) -> BoxEvaluation:
    """Images with the same entry in `groups`, such as frames of a sequence, count as one draw."""
    matched, counts = _match(truth, found), np.array([len(boxes) for boxes in truth])
    total, shown = int(counts.sum()), matched.scores >= threshold
    hits, false = np.cumsum(matched.hits), np.cumsum(~matched.hits) / len(truth)
    flagged = np.bincount(matched.images[shown], minlength=len(truth)) > 0
    steps = np.flatnonzero(matched.hits)
    steps = steps[:: max(1, len(steps) // _CURVE_POINTS)]
    return BoxEvaluation(
        images=len(truth),
        ap50=_mean(matched.precision[0, :, 0]),
        ap50_interval=_interval(matched, counts, groups or range(len(truth))),
        ap=_mean(matched.precision[:, :, 0]),
        ap50_by_size={s: _mean(matched.precision[0, :, i]) for i, s in enumerate(_SIZES, 1)},
        box_threshold=threshold,
        box_recall=Rate(int(matched.hits[shown].sum()), total),
        false_boxes=int((~matched.hits[shown]).sum()),
        empty_images_flagged=Rate(int(flagged[counts == 0].sum()), int((counts == 0).sum())),
        recall_at_false_boxes={
            f"{rate:g}": Rate(int(hits[false <= rate].max(initial=0)), total)
            for rate in FALSE_BOX_RATES
        },
        curve=[(round(float(false[i]), 5), round(float(hits[i] / total), 5)) for i in steps],
    )


def ap50(truth: Sequence[Boxes], found: Sequence[Boxes]) -> float:
    return _mean(_match(truth, found, only_ap50=True).precision[0, :, 0]) or 0.0


def found_box_scores(truth: Sequence[Boxes], found: Sequence[Boxes]) -> tuple[Scores, Scores]:
    """Of the true boxes and of the false ones, each the surest first."""
    matched = _match(truth, found, only_ap50=True)
    return matched.scores[matched.hits], matched.scores[~matched.hits]


def overlaps(first: Boxes, second: Boxes) -> tuple[Scores, Scores]:
    """For each pair, the shared area over the joint one (IoU), and over the second box's own."""
    # With the coordinates first, NumPy's inner loops run along the boxes and not along two values.
    rows, columns = first.T[:4, :, None], np.ascontiguousarray(second.T[:4, None])
    shared = _area(np.maximum(rows[:2], columns[:2]), np.minimum(rows[2:], columns[2:]))
    own, other = (np.maximum(_area(boxes[:2], boxes[2:]), 1e-9) for boxes in (rows, columns))
    return shared / (own + other - shared), shared / other


def _area(low: Boxes, high: Boxes) -> Scores:
    width, height = np.maximum(high - low, 0)
    return width * height


def coco_annotations(per_image: Sequence[Boxes]) -> list[dict[str, Any]]:
    """Images and boxes are numbered from 1, since pycocotools reads 0 as unmatched."""
    rows = ((image, box) for image, boxes in enumerate(per_image, 1) for box in boxes.tolist())
    return [
        {
            "id": number,
            "image_id": image,
            "category_id": 1,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": (x2 - x1) * (y2 - y1),
            "iscrowd": 0,
            **dict(zip(["score"], score, strict=False)),
        }
        for number, (image, (x1, y1, x2, y2, *score)) in enumerate(rows, 1)
    ]


def _match(truth: Sequence[Boxes], found: Sequence[Boxes], *, only_ap50: bool = False) -> _Matched:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def indexed(per_image: Sequence[Boxes]) -> Any:
        coco = COCO()
        coco.dataset = {
            "images": [{"id": number + 1} for number in range(len(per_image))],
            "categories": [{"id": 1}],
            "annotations": coco_annotations(per_image),
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):  # It prints its progress.
        judge = COCOeval(indexed(truth), indexed(found), "bbox")
        judge.params.maxDets = [100]
        if only_ap50:
            judge.params.iouThrs, judge.params.areaRng = np.array([0.5]), [[0, 1e10]]
        judge.evaluate()
        judge.accumulate()
    judged = [image for image in judge.evalImgs[: len(truth)] if image]
    scores = np.array([score for image in judged for score in image["dtScores"]], float)
    hits = np.array([match > 0 for image in judged for match in image["dtMatches"][0]], bool)
    images = np.array([image["image_id"] - 1 for image in judged for _ in image["dtScores"]], int)
    order = np.argsort(-scores, kind="stable")
    precision = judge.eval["precision"][:, :, 0, :, 0]
    return _Matched(scores[order], hits[order], images[order], precision)


def _mean(precision: Scores) -> float | None:
    return float(precision.mean()) if precision.min() >= 0 else None


def _interval(
    matched: _Matched, counts: NDArray[np.int64], groups: Sequence[Any]
) -> tuple[float, float] | None:
    names, group_of = np.unique(np.array(groups), return_inverse=True)
    if len(names) < 2 or not counts.any():
        return None
    draws = np.random.default_rng(0).multinomial(
        len(names), [1 / len(names)] * len(names), _RESAMPLES
    )
    values = []
    for times in (draw[group_of] for draw in draws):
        weights = times[matched.images]
        hits = np.cumsum(weights * matched.hits)
        precision = np.maximum.accumulate((hits / np.cumsum(weights).clip(min=1))[::-1])[::-1]
        reached = np.searchsorted(hits, np.linspace(0, 1, 101) * max(1, times @ counts))
        values.append(np.append(precision, 0)[reached].mean())
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return low, high
