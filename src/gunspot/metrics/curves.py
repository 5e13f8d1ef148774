"""ROC and precision-recall curves, in NumPy alone so that `evaluate` needs no extra."""

import math

import numpy as np
from numpy.typing import NDArray

from gunspot.metrics.rates import Z_95, Estimate, wilson_interval

Labels = NDArray[np.bool_]
Scores = NDArray[np.float64]


def roc_curve(labels: Labels, scores: Scores) -> tuple[Scores, Scores]:
    """False-alarm rate and recall at every threshold, from (0, 0)."""
    true, false = _alarms(labels, scores)
    return np.r_[0, false / false[-1]], np.r_[0, true / true[-1]]


def precision_recall_curve(labels: Labels, scores: Scores) -> tuple[Scores, Scores]:
    """Recall and precision at every threshold, from the highest."""
    true, false = _alarms(labels, scores)
    return true / true[-1], true / (true + false)


def auc(labels: Labels, scores: Scores) -> Estimate | None:
    """The area under the ROC curve. Its interval is DeLong's, taken on the logit scale."""
    positives, negatives = np.sort(scores[labels]), np.sort(scores[~labels])
    fewer = min(len(positives), len(negatives))
    if not fewer:
        return None
    beaten, beating = _share_below(positives, negatives), 1 - _share_below(negatives, positives)
    area = float(beaten.mean())
    if fewer < 2 or area in (0, 1):
        # No variance can be estimated. This many independent pairs is the least that there are.
        return Estimate(area, *wilson_interval(area * fewer, fewer))
    variance = beaten.var(ddof=1) / len(positives) + beating.var(ddof=1) / len(negatives)
    logit, reach = math.log(area / (1 - area)), Z_95 * math.sqrt(variance) / (area * (1 - area))
    return Estimate(area, *((1 + math.tanh((logit + sign * reach) / 2)) / 2 for sign in (-1, 1)))


def threshold_for(false_alarm_rate: float, negatives: Scores) -> float:
    """The lowest threshold at which new photos like `negatives` keep to that rate, on average."""
    highest = np.sort(negatives)[-_errors_allowed(false_alarm_rate, len(negatives)) - 1]
    return float(np.nextafter(highest, np.inf))


def threshold_for_recall(recall: float, positives: Scores) -> float:
    """The highest threshold at which new photos like `positives` keep that recall, on average."""
    return float(np.sort(positives)[_errors_allowed(1 - recall, len(positives))])


def _errors_allowed(rate: float, count: int) -> int:
    # A new score falls beyond the k most extreme of n with a chance of k / (n + 1).
    return max(0, int(rate * (count + 1) + 1e-9) - 1)


def _alarms(labels: Labels, scores: Scores) -> tuple[Scores, Scores]:
    order = np.argsort(-scores, kind="stable")
    last_of_tie = np.r_[np.diff(scores[order]) != 0, True]
    true, false = (np.cumsum(kind[order], dtype=float)[last_of_tie] for kind in (labels, ~labels))
    return true, false


def _share_below(values: Scores, others: Scores) -> Scores:
    """For each value, the share of the sorted `others` below it. Ties count half."""
    return (others.searchsorted(values, "left") + others.searchsorted(values, "right")) / (
        2 * len(others)
    )
