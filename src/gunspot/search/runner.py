"""Train the trials that a strategy asks for, once each, whatever kills the process."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

import torch

from gunspot.base.deadline import Deadline
from gunspot.base.progress import progress
from gunspot.base.workers import Workers
from gunspot.models.spec import NetworkSpec
from gunspot.search.checkpoints import Checkpoints
from gunspot.search.journal import Journal
from gunspot.search.outcomes import Candidate, Outcome, by_configuration, ranked
from gunspot.search.stacking import Problem
from gunspot.train.loop import Progress, Stack, train
from gunspot.train.trial import Trial

BEST_FEW = 3
"""How many configurations keep their weights."""
SECONDS_BETWEEN_CHECKPOINTS = 30.0
_LEAST_SECONDS = 1.0
_LARGE_NETWORK = 30e6
"""A tail with more weights saves less often, so that saving stays a small part of its time."""

Trials = tuple[Trial, ...]


class Runner:
    """Strategies are deterministic, so a resumed one asks again and the journal answers."""

    def __init__(
        self,
        journal: Journal,
        checkpoints: Path,
        problem: Callable[[NetworkSpec], Problem],
        workers: Workers,
        seeds: Sequence[int] = (0,),
        deadline: Deadline | None = None,
    ) -> None:
        self._deadline = deadline or Deadline()
        self._cut_short: list[Outcome] = []
        self.seeds = seeds
        self.history: list[Outcome] = []
        """Every outcome, in the order first asked for. That order survives a resume."""
        self._journal = journal
        self._checkpoints = Checkpoints(checkpoints)
        self._problem = problem
        self._workers = workers
        self._reached: dict[str, list[Outcome]] = defaultdict(list)
        self._contenders: list[Candidate] = []

    def train(
        self,
        trials: Sequence[Trial],
        until: int | None = None,
        *,
        hold: bool = False,
        title: str = "Training",
    ) -> list[Outcome]:
        """The outcome of each trial at epoch `until`, or at its last.

        A trial that stops early keeps its checkpoint until it is dropped. Of those that finish,
        only the best few keep their weights, unless `hold` is set. Past the deadline it raises
        `OutOfTime`, and `so_far` has what there is to choose from.
        """

        def goal(trial: Trial) -> int:
            return min(until or trial.epochs, trial.epochs)

        new = {trial.key: trial for trial in trials if self._answered(trial, goal(trial)) is None}
        by_network: dict[NetworkSpec, list[Trial]] = defaultdict(list)
        for trial in new.values():
            by_network[trial.part(NetworkSpec)].append(trial)
        if not hold:
            recorded = (self._journal.find(trial, goal(trial)) for trial in new.values())
            self._contend([o for o in recorded if o and o.until == o.trial.epochs])
        try:
            for spec, members in by_network.items():
                self._train_on(spec, members, goal, hold, title)
        finally:
            found = [self._journal.find(trial, goal(trial)) for trial in new.values()]
            for reached in (*filter(None, found), *self._cut_short):
                self._reached[reached.trial.key].append(reached)
                self.history.append(reached)
            self._cut_short = []
        return [outcome for trial in trials if (outcome := self._answered(trial, goal(trial)))]

    def with_seeds(
        self, trials: Sequence[Trial], until: int | None = None, **options: Any
    ) -> list[Candidate]:
        """`train` each configuration with every seed."""
        count = len(self.seeds)
        seeded = [trial.changed(seed=seed) for trial in trials for seed in self.seeds]
        outcomes = self.train(seeded, until, **options)
        return [Candidate(tuple(outcomes[i : i + count])) for i in range(0, len(outcomes), count)]

    def so_far(self) -> list[Candidate]:
        """The trials whose weights are at hand, however far they got."""
        furthest = (outcomes[-1] for outcomes in self._reached.values() if outcomes)
        return by_configuration(o for o in furthest if o.until in self._checkpoints.epochs(o.trial))

    def weights(self, trial: Trial, *, last: bool = False) -> dict[str, torch.Tensor]:
        """A trial's weights at its best epoch so far, or its `last`."""
        until = self._epochs_done(trial)
        stored = self._checkpoints.load(trial, until)
        if stored is None or (last and not stored.last):
            self._checkpoints.drop(trial)
            with self._deadline.lifted():
                problem = self._problem(trial.part(NetworkSpec))
                self._run(problem, [(trial,)], lambda _: until, True, "Redoing lost weights")
            stored = self._checkpoints.load(trial, until)
            assert stored
        return stored.last if last else stored.best

    def drop(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            self._checkpoints.drop(trial)

    def keep_only(self, trials: Sequence[Trial]) -> None:
        self._checkpoints.keep_only(trials)

    def _train_on(
        self,
        spec: NetworkSpec,
        trials: list[Trial],
        goal: Callable[[Trial], int],
        hold: bool,
        title: str,
    ) -> None:
        def done(some: Iterable[Trial]) -> bool:
            return all(self._journal.find(trial, goal(trial)) for trial in some)

        if not done(trials):
            self._deadline.check()
            problem = self._problem(spec)
            # Finished trials are stacked too, so the others get the same neighbours as before.
            stacks = [s for s in problem.stacks(trials, self._epochs_done) if not done(s)]
            self._run(problem, stacks, goal, hold, title)
        if not done(trials):
            self._deadline.check()
        self._deadline.armed = True

    def _answered(self, trial: Trial, until: int) -> Outcome | None:
        """The outcome from an earlier request. A trial that diverged is not trained on."""
        earlier = self._reached[trial.key]
        return next(
            (o for o in earlier if o.until == until or (o.curves.diverged and o.until < until)),
            None,
        )

    def _epochs_done(self, trial: Trial) -> int:
        return max((outcome.until for outcome in self._reached[trial.key]), default=0)

    def _run(
        self,
        problem: Problem,
        stacks: list[Trials],
        goal: Callable[[Trial], int],
        hold: bool,
        title: str,
    ) -> None:
        workers, deadline = self._workers, self._deadline
        unfinished: dict[Trials, list[Outcome]] = {}
        threads = problem.threads(workers)
        # One more than can run is queued, so no core waits while a result is being saved.
        limit = 1 if problem.fills(workers) else workers.slots + 1
        task = workers.share(problem.task)
        waiting = deque(stacks)
        running: dict[Future[tuple[int, tuple[Progress, ...]]], tuple[Trials, int]] = {}
        epochs = sum(len(s) * (goal(s[0]) - self._saved_epoch(s, goal(s[0]))) for s in stacks)
        own_threads = torch.get_num_threads()
        try:
            with progress(title, epochs) as advance:
                while running or (waiting and not deadline.passed):
                    while waiting and len(running) < limit and not deadline.passed:
                        trials = waiting.popleft()
                        stack = self._resumed(problem, trials, goal(trials[0]))
                        seconds = min(_seconds_to_train(stack), max(deadline.left, _LEAST_SECONDS))
                        call = train, stack, task, goal(trials[0]), seconds, threads
                        running[workers.submit(*call)] = trials, stack.epoch
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        trials, start = running.pop(future)
                        epoch, results = future.result()
                        self._store(
                            trials, epoch, results, done=epoch == goal(trials[0]), hold=hold
                        )
                        advance(len(trials) * (epoch - start))
                        deadline.armed = True
                        unfinished[trials] = [
                            Outcome(trial, epoch, result.curves)
                            for trial, result in zip(trials, results, strict=True)
                        ]
                        if epoch < goal(trials[0]):
                            waiting.appendleft(trials)
            self._cut_short += [o for trials in waiting for o in unfinished.get(trials, ())]
        except torch.OutOfMemoryError as error:
            raise MemoryError from error
        finally:
            torch.set_num_threads(own_threads)

    def _saved_epoch(self, trials: Trials, until: int) -> int:
        common = set.intersection(*(self._checkpoints.epochs(trial) for trial in trials))
        return max((epoch for epoch in common if epoch <= until), default=0)

    def _resumed(self, problem: Problem, trials: Trials, until: int) -> Stack:
        epoch = self._saved_epoch(trials, until)
        saved = [self._checkpoints.load(trial, epoch) for trial in trials if epoch]
        usable = tuple(progress for progress in saved if progress)
        if len(usable) < len(trials):
            epoch, usable = 0, (Progress(),) * len(trials)
        return Stack(trials, problem.tail(trials), epoch, usable)

    def _store(
        self, trials: Trials, epoch: int, results: Sequence[Progress], *, done: bool, hold: bool
    ) -> None:
        """Weights are saved first and old ones dropped last, so a kill in between loses nothing."""
        outcomes = [Outcome(t, epoch, r.curves) for t, r in zip(trials, results, strict=True)]
        finished = epoch == trials[0].epochs and not hold
        losers = self._contend(outcomes) if finished else []
        lost = {trial.key for trial in losers}
        for trial, result in zip(trials, results, strict=True):
            if trial.key not in lost:
                self._checkpoints.save(
                    trial, epoch, Progress(result.curves, result.best) if finished else result
                )
        for outcome in outcomes if done else ():
            self._journal.add(outcome)
        for trial in trials:
            self._checkpoints.drop(trial, before=epoch)
        self.drop(losers)

    def _contend(self, outcomes: list[Outcome]) -> list[Trial]:
        """Enter finished trials for the best few places. Returns those that are now out."""
        entered = by_configuration([*(o for c in self._contenders for o in c.outcomes), *outcomes])
        complete = ranked(c for c in entered if len(c.outcomes) >= len(self.seeds))
        self._contenders = complete[:BEST_FEW] + [
            c for c in entered if len(c.outcomes) < len(self.seeds)
        ]
        return [trial for candidate in complete[BEST_FEW:] for trial in candidate.trials]


def _seconds_to_train(stack: Stack) -> float:
    weights = sum(parameter.numel() for parameter in stack.tail.parameters())
    return SECONDS_BETWEEN_CHECKPOINTS * max(1, weights / _LARGE_NETWORK)
