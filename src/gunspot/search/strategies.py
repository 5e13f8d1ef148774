"""Ways to walk a space. Each hands the runner whole batches, so trials can train side by side."""

import math
import warnings

import optuna

from gunspot.search.outcomes import Candidate, ranked
from gunspot.search.runner import Runner
from gunspot.search.space import Point, Space
from gunspot.train.trial import CHANCE, Trial

_BAYES_BATCH = 4
_HALVING_FACTOR = 3


def grid(space: Space, runner: Runner) -> list[Candidate]:
    return runner.with_seeds(_distinct(space, space.grid()), title="Grid")


def quasi_random(space: Space, runner: Runner, count: int) -> list[Candidate]:
    points = space.sample(count, runner.seeds[0])
    return runner.with_seeds(_distinct(space, points), title="Quasi-random search")


def bayes(space: Space, runner: Runner, count: int) -> list[Candidate]:
    """A quasi-random third to start from, then Optuna's tree-structured Parzen estimator."""
    if count >= space.grid_size:
        return grid(space, runner)
    seed = runner.seeds[0]
    start = space.sample(math.ceil(count / 3), seed)
    with warnings.catch_warnings(action="ignore"):  # Some releases call these options experimental.
        sampler = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=len(start), multivariate=True, constant_liar=True
        )
    # Only the sampler's view lives here. It is rebuilt from the journal on a resume.
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for point in start:
        study.enqueue_trial(point)
    found: dict[str, Candidate] = {}
    for _ in range(4 * count):  # A repeated point costs no training, but must not loop for ever.
        size = min(_BAYES_BATCH if found else len(start), count - len(found))
        if size == 0:
            break
        asked = [study.ask(space.distributions()) for _ in range(size)]
        trials = [space.trial(ask.params) for ask in asked]
        candidates = runner.with_seeds(
            trials, title=f"Bayesian search, {len(found)} of {count} done"
        )
        for ask, trial, candidate in zip(asked, trials, candidates, strict=True):
            study.tell(ask, _objective(candidate))
            found[trial.key] = candidate
    return list(found.values())


def halving(space: Space, runner: Runner, count: int) -> list[Candidate]:
    """Train many briefly, then the best third three times as long, and so on to the end."""
    trials = _distinct(space, space.sample(count, runner.seeds[0]))
    longest = max(trial.epochs for trial in trials)
    rungs = int(math.log(min(longest, len(trials)), _HALVING_FACTOR) + 1e-9)
    for rung in range(rungs, 0, -1):
        until = max(1, round(longest / _HALVING_FACTOR**rung))
        candidates = ranked(runner.with_seeds(trials, until, title=f"Halving, to epoch {until}"))
        kept = math.ceil(len(candidates) / _HALVING_FACTOR)
        runner.drop(trial for candidate in candidates[kept:] for trial in candidate.trials)
        trials = [candidate.trials[0] for candidate in candidates[:kept]]
    return runner.with_seeds(trials, title=f"Halving, to epoch {longest}")


def _distinct(space: Space, points: list[Point]) -> list[Trial]:
    trials: dict[str, Trial] = {}
    for trial in map(space.trial, points):
        trials.setdefault(trial.key, trial)
    return list(trials.values())


def _objective(candidate: Candidate) -> float:
    """Accuracy, with ties broken by loss. Divergence counts as chance, so the sampler avoids it."""
    return CHANCE if candidate.diverged else candidate.accuracy - 1e-6 * min(candidate.rank[1], 10)
