"""Tests of whether one thing beats another. They need SciPy, which the train extra brings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy import special

from gunspot.metrics.curves import Labels
from gunspot.metrics.rates import Z_95, Estimate


@dataclass(frozen=True)
class PairedTest:
    only_first: int
    """Photos that the first model got right and the second wrong."""
    only_second: int
    difference: Estimate
    """The first model's accuracy less the second's."""
    p_value: float


def mcnemar(first_right: Labels, second_right: Labels) -> PairedTest:
    """McNemar's exact two-sided test, with Bonett and Price's 95% interval for the difference."""
    wins, losses = (
        int((first_right & ~second_right).sum()),
        int((~first_right & second_right).sum()),
    )
    p_value = min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)))
    total = len(first_right) + 2
    up, down = (wins + 1) / total, (losses + 1) / total
    reach = Z_95 * math.sqrt((up + down - (up - down) ** 2) / total)
    difference = Estimate(
        (wins - losses) / len(first_right), max(-1, up - down - reach), min(1, up - down + reach)
    )
    return PairedTest(wins, losses, difference, p_value)


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted for how many tests were made."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for place, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = adjusted[index] = min(
            1.0, max(highest, (len(p_values) - place) * p_values[index])
        )
    return adjusted


def mean_interval(values: Sequence[float], confidence: float = 0.95) -> Estimate:
    """The mean with Student's interval, which is endless for a single value."""
    centre, reach = fmean(values), math.inf
    if len(values) > 1:
        quantile = float(special.stdtrit(len(values) - 1, (1 + confidence) / 2))
        reach = quantile * stdev(values) / math.sqrt(len(values))
    return Estimate(centre, centre - reach, centre + reach)
