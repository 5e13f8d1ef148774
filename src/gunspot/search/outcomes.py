"""Trained trials, and how they rank."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from gunspot.train.trial import Curves, Trial


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    until: int
    """The epoch that it was trained to, or would have been had it not diverged."""
    curves: Curves


@dataclass(frozen=True)
class Candidate:
    """One configuration, with an outcome for each seed."""

    outcomes: tuple[Outcome, ...]

    @property
    def trials(self) -> list[Trial]:
        return [outcome.trial for outcome in self.outcomes]

    @property
    def diverged(self) -> bool:
        return any(outcome.curves.diverged for outcome in self.outcomes)

    @property
    def accuracy(self) -> float:
        """On validation data, at each seed's best epoch, averaged over the seeds."""
        return fmean(outcome.curves.best_accuracy for outcome in self.outcomes)

    @cached_property
    def rank(self) -> tuple[float, float, float, str]:
        """Sorts best first, as the epochs of a trial do. A diverged seed puts it last."""
        key = self.outcomes[0].trial.key
        if self.diverged:
            return math.inf, math.inf, math.inf, key
        ranks = [o.curves.best_rank for o in self.outcomes]
        first, second, epoch = (fmean(values) for values in zip(*ranks, strict=True))
        return round(first, 10), second, epoch, key

    @property
    def best_seed(self) -> Outcome:
        return min(self.outcomes, key=lambda o: o.curves.best_rank)


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: candidate.rank)


def by_configuration(outcomes: Iterable[Outcome]) -> list[Candidate]:
    """Group the outcomes that differ only in their seed."""
    groups: dict[str, dict[int, Outcome]] = defaultdict(dict)
    for outcome in outcomes:
        groups[outcome.trial.changed(seed=0).key][outcome.trial.seed] = outcome
    return [Candidate(tuple(seeds[seed] for seed in sorted(seeds))) for seeds in groups.values()]
