"""How often a strategy finds the full grid's best validation score with a quarter of its epochs.

A cell trained with a given seed always gives the same curve, so the searches are played back on
the first ten epochs of finished runs and train nothing. Each network and seed of a run is a grid.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

import optuna

from gunspot.jobs.records import spent
from gunspot.jobs.run_folder import open_run
from gunspot.search import strategies
from gunspot.search.outcomes import Candidate, Outcome
from gunspot.search.space import PAPER_GRID, Space
from gunspot.train.trial import Curves

SEARCHES = 10
EPOCHS = 10


class Playback:
    """Stands in for the runner. Its `seeds` seed the search, and leave the curves as recorded."""

    def __init__(self, recorded, seed):
        self.seeds, self.history, self._recorded = [seed], [], recorded

    def with_seeds(self, trials, until=None, **options):
        outcomes = []
        for trial in trials:
            full, end = (
                self._recorded[tuple(getattr(trial, n) for n in PAPER_GRID)],
                until or EPOCHS,
            )
            parts = (full.train_loss[:end], full.val_loss[:end], full.val_accuracy[:end])
            outcomes.append(Outcome(trial, end, Curves(*parts, len(full.val_loss) < end)))
        self.history += [outcome for outcome in outcomes if outcome not in self.history]
        return [Candidate((outcome,)) for outcome in outcomes]

    def drop(self, trials):
        pass


def grids_of(run):
    grids = defaultdict(dict)
    for row in open_run(run).summary.trials:
        grids[row.network, row.seed][tuple(row.params[name] for name in PAPER_GRID)] = row
    return grids.values()


def space_of(grid):
    """A study tries some optimizers at their defaults only. Those are no part of its grid."""
    cells = Counter(optimizer for optimizer, *_ in grid)
    whole = [optimizer for optimizer in PAPER_GRID["optimizer"] if cells[optimizer] > 1]
    return Space.parse(PAPER_GRID | {"backbone": "", "optimizer": whole})


def played(search, grid, seed, *count):
    playback = Playback(grid, seed)
    found = max(candidate.accuracy for candidate in search(space_of(grid), playback, *count))
    return found, spent(playback.history)[-1].epochs


optuna.logging.set_verbosity(optuna.logging.WARNING)
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("runs", type=Path, nargs="+", help="of `tune --strategy grid` or `reproduce`")
grids = [grid for run in parser.parse_args().runs for grid in grids_of(run)]
for search, share in ((strategies.quasi_random, 4), (strategies.bayes, 4), (strategies.halving, 1)):
    gaps, shares = [], []
    # Halving takes every cell and draws no lots, so only another grid gives it another search.
    for index in range(len(grids) if search is strategies.halving else SEARCHES):
        grid = grids[index % len(grids)]
        best, all_epochs = played(strategies.grid, grid, index)
        found, epochs = played(search, grid, index, space_of(grid).grid_size // share)
        gaps.append(100 * (best - found))
        shares.append(epochs / all_epochs)
    print(
        f"{search.__name__}: reached the best in {gaps.count(0)} of {len(gaps)} searches; "
        f"median gap {median(gaps):.2f} points, worst {max(gaps):.2f}; "
        f"{median(shares):.1%} of the epochs"
    )
