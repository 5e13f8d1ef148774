"""How a classifier did on labelled photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gunspot.metrics.curves import Labels, Scores, auc
from gunspot.metrics.rates import Estimate, Rate, precision_at

PREVALENCES = (0.01, 0.001)


@dataclass(frozen=True)
class Evaluation:
    """Fractions are None where they are undefined, as precision is when nothing was flagged."""

    accuracy: float | None
    precision: float | None
    recall: float | None
    false_alarm_rate: float | None
    auc: float | None
    tp: int
    fp: int
    tn: int
    fn: int
    threshold: float
    intervals: dict[str, tuple[float, float]]
    """The 95% interval of each fraction above, by name."""
    errors_by_folder: dict[str, Rate]
    precision_at_prevalence: dict[str, Estimate | None]

    @property
    def rates(self) -> dict[str, Rate]:
        return confusion_rates(self.tp, self.fp, self.tn, self.fn)


def confusion_rates(tp: int, fp: int, tn: int, fn: int) -> dict[str, Rate]:
    return {
        "accuracy": Rate(tp + tn, tp + fp + tn + fn),
        "precision": Rate(tp, tp + fp),
        "recall": Rate(tp, tp + fn),
        "false_alarm_rate": Rate(fp, fp + tn),
    }


def evaluate_scores(
    labels: Labels, scores: Scores, threshold: float, folders: Sequence[str]
) -> Evaluation:
    """A score at or above `threshold` is an alarm."""
    alarms = scores >= threshold
    tn, fp, fn, tp = np.bincount(2 * labels + alarms, minlength=4).tolist()
    rates = confusion_rates(tp, fp, tn, fn)
    area = auc(labels, scores)
    intervals = {name: rate.interval for name, rate in rates.items()}
    wrong, names = alarms != labels, np.array(folders, dtype=object)
    return Evaluation(
        **{name: rate.value for name, rate in rates.items()},
        auc=area.value if area else None,
        tp=tp,
        fp=fp,
        tn=tn,
        fn=fn,
        threshold=threshold,
        intervals=intervals | ({"auc": (area.low, area.high)} if area else {}),
        errors_by_folder={
            name: Rate(int(wrong[names == name].sum()), int((names == name).sum()))
            for name in sorted(set(folders))
        },
        precision_at_prevalence={
            f"{share:g}": precision_at(share, rates["recall"], rates["false_alarm_rate"])
            for share in PREVALENCES
        },
    )
