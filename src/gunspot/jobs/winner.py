"""What a search chose, calibrated on validation photos: one network, or a cascade of several."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gunspot.base.errors import GunspotError
from gunspot.dataset.photos import Photo
from gunspot.jobs.workbench import Scored, Workbench, as_scored, labels_of
from gunspot.metrics.calibration import fit_blend
from gunspot.metrics.curves import Labels, Scores
from gunspot.models.classifier import Experts, Member, Screen
from gunspot.models.network import Network
from gunspot.models.spec import NetworkSpec
from gunspot.search.outcomes import Candidate, Outcome, ranked
from gunspot.search.runner import Runner

_USUAL_SAY = (0.2, 0.7, 0.3)
"""Of the screen, the first expert and each further one, before validation photos are heard."""


@dataclass(frozen=True)
class Choice:
    screen: Outcome
    """It scores every photo."""
    experts: tuple[Outcome, ...] = ()
    margin: float = math.inf
    """The experts are asked where the screen's raw log-odds lie nearer to zero than this."""

    @property
    def members(self) -> tuple[Outcome, ...]:
        return self.screen, *self.experts

    @property
    def lead(self) -> Outcome:
        """The member that has the most say."""
        return min(self.experts, key=lambda o: o.curves.best_rank, default=self.screen)


def choose(candidates: Sequence[Candidate]) -> Outcome:
    """The best seed of the best configuration, on validation data."""
    best = ranked(candidates)[0]
    if best.diverged:
        raise GunspotError("Every trial diverged. Search lower learning rates, with a new --out.")
    return best.best_seed


class Winner:
    def __init__(self, bench: Workbench, runner: Runner, choice: Choice) -> None:
        self.choice, self._bench = choice, bench
        self._weights = [runner.weights(outcome.trial) for outcome in choice.members]
        bench.release()
        val = bench.splits["val"]
        labels = labels_of(val)
        odds, unsure, opinions = self._opinions(val)
        # An epoch chosen by its accuracy was chosen for its decisions, so those must stand.
        balance = {"share": labels.mean(), "shift": choice.screen.trial.choose_by == "loss"}
        self._calibration = fit_blend([odds], labels, [1.0], **balance)
        self._blend = self._calibration
        if choice.experts:
            usual = [*_USUAL_SAY, *[_USUAL_SAY[-1]] * len(choice.members)][: len(choice.members)]
            self._blend = fit_blend(opinions, labels[unsure], usual, **balance)
        self.validation = self._scored(val, odds, unsure, opinions)
        self.asked = float(unsure.mean()) if choice.experts else 0.0
        """The share of validation photos that go on to the experts."""
        self.clear_of_margin = np.abs(np.abs(odds) - choice.margin) > 0.01
        """The validation photos that no rounding could send the other way."""

    @property
    def say(self) -> tuple[float, ...]:
        """The weight of each member's log-odds, where all are asked."""
        return self._blend.weights

    def score(self, photos: list[Photo]) -> Scored:
        return self._scored(photos, *self._opinions(photos))

    def modules(self) -> tuple[Screen, Experts | None]:
        members = []
        for outcome, weights in zip(self.choice.members, self._weights, strict=True):
            network = self._bench.network(outcome.trial.part(NetworkSpec))
            if not network.has_cells:
                network = Network(network.spec, mapped=True)
            members.append(
                Member(network, self._bench.trained_tail(outcome.trial, weights, network))
            )
        screen, *experts = members
        asked = Experts(experts, self._blend, self.choice.margin) if experts else None
        return Screen(screen, self._calibration), asked

    def _opinions(self, photos: list[Photo]) -> tuple[Scores, Labels, list[Scores]]:
        """The screen's log-odds, where it is unsure, and every member's log-odds there."""
        screen, *experts = zip((o.trial for o in self.choice.members), self._weights, strict=True)
        odds = self._bench.odds(*screen, photos)
        unsure = np.abs(odds) < self.choice.margin
        hard = [photo for photo, asked in zip(photos, unsure, strict=True) if asked]
        return odds, unsure, [odds[unsure], *(self._bench.odds(*e, hard) for e in experts)]

    def _scored(
        self, photos: list[Photo], odds: Scores, unsure: Labels, opinions: list[Scores]
    ) -> Scored:
        final = self._calibration([odds])
        final[unsure] = self._blend(opinions)
        return as_scored(photos, final)
