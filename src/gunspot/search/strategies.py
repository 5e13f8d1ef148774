"""Ways to walk a space. Each hands the runner whole batches, so trials can train side by side."""

import math
import warnings
from collections import defaultdict

import optuna

from gunspot.models.spec import NetworkSpec
from gunspot.search.outcomes import Candidate, ranked
from gunspot.search.runner import Runner
from gunspot.search.space import Point, Space
from gunspot.train.trial import CHANCE, Trial

_BAYES_BATCH = 4
_HALVING_FACTOR = 3
_FIRST_HEAT = 200


def grid(space: Space, runner: Runner, *, hold: bool = False) -> list[Candidate]:
    return runner.with_seeds(_distinct(space, space.grid()), hold=hold, title="Grid")


def race(space: Space, runner: Runner, photos: int) -> list[Candidate]:
    """The grid on a few of the `photos`, then the better half of its networks on twice as many."""
    entrants: dict[NetworkSpec, list[Trial]] = defaultdict(list)
    for trial in _distinct(space, space.grid()):
        entrants[trial.part(NetworkSpec)].append(trial)
    field = list(entrants.values())
    sample = max(_FIRST_HEAT, photos // 2 ** (2 + math.ceil(math.log2(len(field)))))
    while len(field) > 1 and sample <= photos / 2:
        heats = [[trial.changed(sample=sample) for trial in own] for own in field]
        title = f"Race on {sample} photos"
        ranks = [ranked(runner.with_seeds(heat, hold=True, title=title))[0].rank for heat in heats]
        order = sorted(range(len(field)), key=ranks.__getitem__)
        field, sample = [field[i] for i in order[: math.ceil(len(field) / 2)]], 2 * sample
    return runner.with_seeds([trial for own in field for trial in own], title="Grid")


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
    """The rank as one number. Divergence counts as chance, so the sampler avoids it."""
    if candidate.diverged:
        return CHANCE
    if candidate.trials[0].choose_by == "loss":
        return math.exp(-candidate.rank[0])  # Also one half at chance.
    return candidate.accuracy - 1e-6 * min(candidate.rank[1], 10)
