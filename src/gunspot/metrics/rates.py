"""A rate, always with its counts and its interval."""

import math
from dataclasses import dataclass

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Rate:
    hits: int
    total: int

    @property
    def value(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.hits, self.total)

    def __str__(self) -> str:
        if not self.total:
            return "undefined (0 of 0)"
        low, high = self.interval
        return (
            f"{self.value:.2%} ({self.hits} of {self.total}; 95% interval {low:.2%} to {high:.2%})"
        )


def count_to_support(error_rate: float) -> int:
    """How many trials without an error show, with 95% confidence, a rate this low."""
    return math.ceil(math.log(0.05) / math.log1p(-error_rate))


def poisson_bound(count: int) -> float:
    """The mean number of events that, with 95% confidence, is not exceeded if `count` were seen."""
    low, high = float(count), 2.0 * count + 5
    for _ in range(50):
        mean = (low + high) / 2
        terms = (k * math.log(mean) - mean - math.lgamma(k + 1) for k in range(count + 1))
        low, high = (mean, high) if sum(map(math.exp, terms)) > 0.05 else (low, mean)
    return high


def wilson_interval(hits: float, total: float) -> tuple[float, float]:
    """Wilson's 95% interval, which stays sound at rates near 0 and 1."""
    if not total:
        return 0.0, 1.0
    centre = hits + Z_95**2 / 2
    spread = Z_95 * math.sqrt(hits * (total - hits) / total + Z_95**2 / 4)
    low, high = ((centre + sign * spread) / (total + Z_95**2) for sign in (-1, 1))
    return (low if hits else 0.0), (high if hits < total else 1.0)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def precision_at(prevalence: float, recall: Rate, false_alarms: Rate) -> Estimate | None:
    """The share of alarms that are true, where only `prevalence` of the photos show a handgun.

    The interval joins the worst and the best ends of both rates, so it errs on the wide side.
    """
    if recall.value is None or false_alarms.value is None or not recall.hits + false_alarms.hits:
        return None

    def precision(found: float, false: float) -> float:
        true = prevalence * found
        return true / (true + (1 - prevalence) * false)

    return Estimate(
        precision(recall.value, false_alarms.value),
        precision(recall.interval[0], false_alarms.interval[1]),
        precision(recall.interval[1], false_alarms.interval[0]),
    )
