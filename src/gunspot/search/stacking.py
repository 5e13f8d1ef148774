"""Which trials train side by side, and how many stacks run at once."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from gunspot.base.workers import Workers
from gunspot.models.device import compute_device
from gunspot.models.head import weight_count
from gunspot.models.spec import HeadShape
from gunspot.models.tail import Tail
from gunspot.train.memory import activation_bytes
from gunspot.train.task import MakeTail, Task
from gunspot.train.trial import Trial

_STACK_BYTES = {"cpu": 8e6, "cuda": 2e9}
"""On a CPU a stack should stay in the cache, since each step reads and writes all of it."""
_BYTES_PER_WEIGHT = 16
"""The weight, its gradient and two states."""
_HEAVY_BYTES = 1e6
"""A tail with more activations per example keeps all cores busy by itself."""


@dataclass(frozen=True)
class Problem:
    """A task on the output of one trunk, and the tails that fit on it."""

    task: Task
    features: int
    make_tail: MakeTail
    has_stages: bool = False
    heavy: bool = False
    """Each example is known to keep all cores busy."""

    def tail(self, trials: Sequence[Trial]) -> Tail:
        first = trials[0]
        return self.make_tail(first.part(HeadShape), [t.dropout for t in trials], first.seed)

    @cached_property
    def runs_alone(self) -> bool:
        """Whether a stack should have the whole machine, and not one core of it."""
        if compute_device().type == "cuda" or self.heavy:
            return True
        if not self.has_stages:
            return False
        two_inputs = self.task.batch(torch.arange(2), 0, torch.Generator())[0]
        tail = self.make_tail(HeadShape(layers=0), [0.0], 0)
        return activation_bytes(tail, two_inputs) > _HEAVY_BYTES

    def fills(self, workers: Workers) -> bool:
        """Whether one stack takes all the `workers`."""
        return self.runs_alone and not workers.remote

    def threads(self, workers: Workers) -> int:
        """For one stack."""
        return workers.slots if self.fills(workers) else 1

    def stacks(
        self, trials: Sequence[Trial], stage: Callable[[Trial], Hashable]
    ) -> list[tuple[Trial, ...]]:
        """Divide `trials`, the longest stacks first. Those in a stack share their `stage`."""
        alike: dict[Hashable, list[Trial]] = defaultdict(list)
        for trial in trials:
            shape = trial.part(HeadShape) if trial.layers else None
            alike[shape, trial.batch_size, trial.epochs, trial.seed, stage(trial)].append(trial)
        stacks = []
        for members in alike.values():
            members.sort(key=lambda trial: trial.optimizer)  # Neighbours share a call of the rule.
            size = math.ceil(len(members) / math.ceil(len(members) / self._most(members[0])))
            stacks += [tuple(members[i : i + size]) for i in range(0, len(members), size)]
        # A configuration's seeds stay together: its weights are held until the last one is in.
        return sorted(stacks, key=lambda stack: (stack[0].batch_size, stack[0].changed(seed=0).key))

    def _most(self, trial: Trial) -> int:
        if self.has_stages:
            return 1
        weights = weight_count(self.features, trial)
        return max(1, int(_STACK_BYTES[compute_device().type] / (_BYTES_PER_WEIGHT * weights)))
