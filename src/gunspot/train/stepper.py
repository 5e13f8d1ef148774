"""Update the stacked weights of several trials, each by its own optimizer and settings."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gunspot.models.factors import Factors
from gunspot.models.tail import Weights, to_stored
from gunspot.train.hyper import Hyper
from gunspot.train.kernels import fused_update, tensor_update
from gunspot.train.optimizers import OPTIMIZERS, Optimizer
from gunspot.train.schedules import rate_factor

_SMALL = 2**22
"""On a GPU, parameters with fewer values are updated as one."""


class Stepper:
    """Each parameter holds one trial's values after another's, as `Heads` stacks them."""

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        hypers: Sequence[Hyper],
        total_steps: int,
        optimizers: Mapping[str, Optimizer] = OPTIMIZERS,
        factors: Mapping[Tensor, Factors] | None = None,
        *,
        fused: bool | None = None,
    ) -> None:
        trained: list[Tensor] = [parameter for parameter in parameters if parameter.requires_grad]
        self._hypers = hypers
        self._factors = factors or {}
        self._total_steps = total_steps
        self._fused = trained[0].is_cpu if fused is None else fused
        self._decaying = [
            self._rows(parameter.detach())
            for parameter in trained
            if any(hyper.weight_decay for hyper in hypers) and _is_matrix(parameter)
        ]
        small = {p for p in trained if not self._fused and p.numel() < _SMALL}
        self._parameters = [parameter for parameter in trained if parameter not in small]
        places = {p: (index, slice(None)) for index, p in enumerate(self._parameters)}
        self._joined = _Joined([p for p in trained if p in small], len(hypers)) if small else None
        if self._joined:
            places |= {p: (len(self._parameters), part) for p, part in self._joined.parts.items()}
            self._parameters.append(self._joined.values)
        self._places = [places[parameter] for parameter in trained]
        self._weights = [self._rows(parameter.detach()) for parameter in self._parameters]
        self._kept: Tensor | None = None
        # A recorded step cannot see a Python number change, so a GPU counts in a tensor.
        self._step: Any = 0 if self._fused else trained[0].new_zeros(1, dtype=torch.int64)
        self._groups: list[_Group] = []
        start = 0
        for name, members in groupby(hypers, key=lambda hyper: hyper.optimizer):
            group = _Group(optimizers[name], list(members), start, self._weights, self._fused)
            self._groups.append(group)
            start = group.rows.stop

    def prepare(self, done: int, count: int) -> None:
        """Work out the coefficients of the `count` steps that follow the first `done`."""
        steps = np.arange(done + 1, done + count + 1)
        share = (steps - 1) / self._total_steps
        rates = np.stack([h.learning_rate * rate_factor(h.schedule, share) for h in self._hypers])
        for group in self._groups:
            group.prepare(rates[group.rows], steps)
        decay = np.array([[hyper.weight_decay] for hyper in self._hypers])
        kept = self._weights[0].new_tensor((1 - rates * decay).T[:, :, None])
        self._kept = _in_place_of(self._kept, kept)
        self._step *= 0

    def step(self) -> None:
        """Apply the gradients, and clear them."""
        if self._decaying:
            kept = _row(self._kept, self._step)
            for weights in self._decaying:
                weights.mul_(kept)
        if self._joined:
            self._joined.gather()
        for index, parameter in enumerate(self._parameters):
            start = 0
            for part in self._gradient(parameter):
                gradients = part.numpy() if self._fused else part
                for group in self._groups:
                    group.update(index, start, gradients, self._step)
                start += part.shape[1]
            parameter.grad = None
        if self._joined:
            self._joined.scatter()
        self._step += 1

    def states_of(self, trial: int) -> Weights:
        return {name: to_stored(value) for name, value in self._views(trial).items()}

    def load_states(self, trial: int, states: Mapping[str, Tensor]) -> None:
        for name, value in self._views(trial).items():
            value.copy_(states[name])

    def _gradient(self, parameter: Tensor) -> Iterable[Tensor]:
        """(trials, values), in consecutive parts."""
        if parameter in self._factors:
            return map(self._rows, self._factors[parameter].blocks())
        return [] if parameter.grad is None else [self._rows(parameter.grad)]

    def _views(self, trial: int) -> Weights:
        group = next(group for group in self._groups if trial < group.rows.stop)
        return {
            f"{number}.{slot}": state[trial - group.rows.start, part]
            for number, (index, part) in enumerate(self._places)
            for slot, state in enumerate(group.states[index])
        }

    def _rows(self, values: Tensor) -> Tensor:
        return _rows(values, len(self._hypers))


class TwoRates:
    """The steppers of a head and of the stages below it, as one."""

    def __init__(self, *steppers: Stepper) -> None:
        self._steppers = steppers

    def prepare(self, done: int, count: int) -> None:
        for stepper in self._steppers:
            stepper.prepare(done, count)

    def step(self) -> None:
        for stepper in self._steppers:
            stepper.step()

    def states_of(self, trial: int) -> Weights:
        states = (stepper.states_of(trial) for stepper in self._steppers)
        return {f"{i}:{name}": value for i, own in enumerate(states) for name, value in own.items()}

    def load_states(self, trial: int, states: Mapping[str, Tensor]) -> None:
        for i, stepper in enumerate(self._steppers):
            stepper.load_states(trial, {k.removeprefix(f"{i}:"): v for k, v in states.items()})


class _Joined:
    """Small parameters as one, since a rule costs a GPU a dozen kernels however few its values."""

    def __init__(self, parameters: list[Tensor], trials: int) -> None:
        self._weights = [_rows(parameter.detach(), trials) for parameter in parameters]
        edges = [0, *accumulate(weights.shape[1] for weights in self._weights)]
        self.parts = {p: slice(*edges[i : i + 2]) for i, p in enumerate(parameters)}
        self.values = torch.cat(self._weights, 1)

    def gather(self) -> None:
        torch.cat(self._weights, 1, out=self.values)
        gradients = (torch.zeros_like(p) if p.grad is None else p.grad for p in self.parts)
        self.values.grad = torch.cat([_rows(values, len(self.values)) for values in gradients], 1)

    def scatter(self) -> None:
        torch._foreach_copy_(self._weights, [self.values[:, part] for part in self.parts.values()])
        for parameter in self.parts:
            parameter.grad = None


class _Group:
    """Neighbouring trials that share an optimizer, and so one call of its rule."""

    def __init__(
        self,
        optimizer: Optimizer,
        hypers: list[Hyper],
        start: int,
        weights: list[Tensor],
        fused: bool,
    ) -> None:
        self.rows = slice(start, start + len(hypers))
        self._optimizer, self._hypers, self._fused = optimizer, hypers, fused
        self._like = weights[0]
        self._table: Any = None
        initial = self._like.new_tensor([optimizer.initial(hyper) for hyper in hypers])
        self._slots = initial.shape[1]
        self.states = [
            [start_values[:, None].repeat(1, w.shape[1]) for start_values in initial.t()]
            for w in weights
        ]
        self._arrays: list[list[Any]] = []
        for own, states in zip((w[self.rows] for w in weights), self.states, strict=True):
            arrays = [own, *states, own, own][:3]  # An unused state is never written.
            self._arrays.append([array.numpy() if fused else array for array in arrays])

    def prepare(self, rates: np.ndarray, steps: np.ndarray) -> None:
        per_trial = [
            self._optimizer.coefficients(hyper, rate, steps)
            for hyper, rate in zip(self._hypers, rates, strict=True)
        ]
        values = np.empty((len(steps), len(per_trial), len(per_trial[0])))
        for trial, coefficients in enumerate(per_trial):
            for place, coefficient in enumerate(coefficients):
                values[:, trial, place] = coefficient
        table = self._like.new_tensor(values)
        rule = self._optimizer.rule
        self._table = table.numpy() if self._fused else _in_place_of(self._table, table)
        self._update = (
            fused_update(rule, self._slots, table.shape[2])
            if self._fused
            else tensor_update(rule, self._slots)
        )

    def update(self, index: int, start: int, gradients: Any, step: Any) -> None:
        arrays = self._arrays[index]
        if gradients.shape[1] < arrays[0].shape[1]:
            arrays = [array[:, start : start + gradients.shape[1]] for array in arrays]
        weights, first, second = arrays
        self._update(weights, gradients[self.rows], first, second, _row(self._table, step))


def _rows(values: Tensor, trials: int) -> Tensor:
    """(trials, values) in memory order, so channels-last weights need no copy."""
    width = values.numel() // trials
    return values.as_strided((trials, width), (width, 1))


def _row(table: Any, step: int | Tensor) -> Any:
    return table[step] if isinstance(step, int) else table.index_select(0, step)[0]


def _in_place_of(old: Tensor | None, new: Tensor) -> Tensor:
    """A recorded step reads the same memory each time."""
    return new if old is None or old.shape != new.shape else old.copy_(new)


def _is_matrix(parameter: Tensor) -> bool:
    # A head's biases are columns: (trials, outputs, 1).
    return parameter.dim() > 1 and not (parameter.dim() == 3 and parameter.shape[2] == 1)
