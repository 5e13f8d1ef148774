"""How often a strategy finds the full grid's best validation score with a quarter of its epochs.

Every search walks the paper's 96 cells. A cell trained with a given seed always gives the same
curve, so the searches are played back on the curves of finished grid runs and train nothing.
"""

import argparse
from pathlib import Path
from statistics import median

from gunspot.jobs.records import spent
from gunspot.search import strategies
from gunspot.search.journal import Journal
from gunspot.search.outcomes import Candidate, Outcome
from gunspot.search.space import PAPER_GRID, Space
from gunspot.train.trial import Curves

SEARCHES = 10


class Playback:
    """Stands in for the runner. Its `seeds` seed the search, and leave the curves as recorded."""

    def __init__(self, recorded, seed):
        self.seeds, self.history, self._recorded = [seed], [], recorded

    def with_seeds(self, trials, until=None, **options):
        outcomes = []
        for trial in trials:
            full, end = self._recorded[trial.changed(seed=0).key], until or trial.epochs
            parts = (full.train_loss[:end], full.val_loss[:end], full.val_accuracy[:end])
            outcomes.append(
                Outcome(trial, end, Curves(*parts, full.diverged and full.epochs < end))
            )
        self.history += [outcome for outcome in outcomes if outcome not in self.history]
        return [Candidate((outcome,)) for outcome in outcomes]

    def drop(self, trials):
        pass


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "runs", type=Path, nargs="+", help="runs of `tune --strategy grid`, one per --seed"
)
arguments = parser.parse_args()

grids = [Journal(run / "journal.log", {}).outcomes for run in arguments.runs]
space = Space.parse(PAPER_GRID | {"backbone": grids[0][0].trial.backbone})
for search, count in (
    (strategies.quasi_random, 24),
    (strategies.bayes, 24),
    (strategies.halving, 96),
):
    gaps, shares = [], []
    # Halving takes every cell and draws no lots, so only another grid gives it another search.
    for index in range(len(grids) if search is strategies.halving else SEARCHES):
        grid = grids[index % len(grids)]
        playback = Playback({o.trial.changed(seed=0).key: o.curves for o in grid}, index)
        found = max(candidate.accuracy for candidate in search(space, playback, count))
        gaps.append(100 * (spent(grid)[-1].accuracy - found))
        shares.append(spent(playback.history)[-1].epochs / spent(grid)[-1].epochs)
    print(
        f"{search.__name__}: reached the best in {gaps.count(0)} of {len(gaps)} searches; "
        f"median gap {median(gaps):.2f} points, worst {max(gaps):.2f}; "
        f"{median(shares):.1%} of the epochs"
    )
