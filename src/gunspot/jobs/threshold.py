"""The score at which a model raises an alarm, chosen on validation photos."""

import math
from collections.abc import Iterator, Sequence

from gunspot.dataset.photos import Photo
from gunspot.dataset.split import SHARES
from gunspot.jobs.settings import Aim
from gunspot.jobs.workbench import Scored
from gunspot.metrics.curves import threshold_for, threshold_for_recall
from gunspot.metrics.rates import count_to_support
from gunspot.report.summary import Notice

EVEN_ODDS = 0.5


def choose_threshold(aim: Aim, val: Scored) -> float:
    if aim.max_false_alarms is not None:
        return threshold_for(aim.max_false_alarms, val.scores[~val.labels])
    if aim.min_recall is not None:
        return threshold_for_recall(aim.min_recall, val.scores[val.labels])
    return EVEN_ODDS


def aim_notices(aim: Aim, photos: Sequence[Photo]) -> Iterator[Notice]:
    """Whether the validation split is large enough for the rate asked for."""
    if aim.max_false_alarms is not None:
        wish, errors, positive = "at most {:g}% false alarms", aim.max_false_alarms, False
    elif aim.min_recall is not None:
        wish, errors, positive = "a recall of {:g}%", 1 - aim.min_recall, True
    else:
        return
    # Copies of one photo are one piece of evidence.
    have = len({p.group for p in photos if p.split == "val" and p.positive == positive})
    needed = count_to_support(errors)
    if not have:
        yield Notice(
            text="No validation photo is without a gun, so --max-false-alarms was not used."
        )
    elif have < needed:
        asked = wish.format(100 * (1 - errors if positive else errors))
        yield Notice(
            text=f"There are too few photos to support {asked}. That takes {needed:,} different "
            f"validation photos {'with' if positive else 'without'} a handgun (about "
            f"{math.ceil(needed / SHARES['val']):,} in all), and there are {have:,}. "
            "The threshold is set as well as they allow, but even if they show no error, its "
            f"{'miss' if positive else 'false-alarm'} rate may be {1 - 0.05 ** (1 / have):.2%}."
        )
