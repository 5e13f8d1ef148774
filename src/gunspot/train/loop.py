"""The one training loop: heads side by side, the last stages of a network, or all of it."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from gunspot.base.workers import stop_if_cancelled
from gunspot.models.device import compute_device
from gunspot.models.tail import Tail, Weights
from gunspot.train.depthwise import quick_depthwise
from gunspot.train.memory import examples_at_once
from gunspot.train.optimizers import OPTIMIZERS, Optimizer
from gunspot.train.replay import Replayed, Step
from gunspot.train.stepper import Stepper, TwoRates
from gunspot.train.task import Task
from gunspot.train.trial import Curves, Trial


@dataclass(frozen=True)
class Progress:
    """Where a trial stands. Training on from here gives what training straight through gives."""

    curves: Curves = field(default_factory=Curves)
    best: Weights = field(default_factory=dict)
    last: Weights = field(default_factory=dict)
    states: Weights = field(default_factory=dict)
    """The optimizer's."""


@dataclass(frozen=True)
class Stack:
    """Trials that share their tail's shape, batch size, epochs and seed, and so their batches."""

    trials: tuple[Trial, ...]
    tail: Tail
    epoch: int
    """How many epochs are done."""
    progress: tuple[Progress, ...]
    optimizers: Mapping[str, Optimizer] = field(default_factory=lambda: dict(OPTIMIZERS))
    """They travel with the stack, since a cluster's nodes lack those that the user registered."""


def train(
    stack: Stack, task: Task, until: int, seconds: float = math.inf, threads: int = 1
) -> tuple[int, tuple[Progress, ...]]:
    """Train to epoch `until`, or to the first epoch after `seconds`. Returns the epoch reached."""
    if stack.epoch >= until:
        return stack.epoch, stack.progress
    _set_up_thread(threads)
    device, shared = compute_device(), stack.trials[0]
    tail, progress, epoch = stack.tail.to(device), stack.progress, stack.epoch
    steps = len(_batches(torch.arange(task.size), shared.batch_size))
    if shared.choose_by == "loss":
        progress = tuple(replace(p, curves=replace(p.curves, by_loss=True)) for p in progress)
    stepper = _stepper(stack, steps * shared.epochs)
    noise, train_loss = torch.Generator(device), torch.zeros(tail.trials, device=device)
    at_once = examples_at_once(tail, task.batch(torch.arange(2), 0, noise)[0])
    learn = _learner(tail, task, stepper, noise, train_loss)

    deadline, cores = time.monotonic() + seconds, threads if device.type == "cpu" else 1
    while epoch < until:
        started = time.monotonic()
        order = _shuffle(shared.seed, epoch, task.size, noise)
        stepper.prepare(epoch * steps, steps)
        tail.train()
        train_loss.zero_()
        with quick_depthwise(tail):
            for batch in _batches(order, shared.batch_size):
                stop_if_cancelled()
                count = math.ceil(len(batch) / at_once)
                parts = batch.tensor_split(count) if count > 1 else [batch]
                learn(*[tensor for part in parts for tensor in task.batch(part, epoch, noise)])
        scores = torch.stack(
            [v.cpu().double() for v in (train_loss / task.size, *task.validate(tail))], 1
        )
        progress = _record(progress, tail, scores, (time.monotonic() - started) * cores)
        epoch = until if all(trial.curves.diverged for trial in progress) else epoch + 1
        if time.monotonic() > deadline:
            break
    return epoch, tuple(
        replace(
            trial,
            last=tail.weights_of(i),
            states=stepper.states_of(i) if epoch < shared.epochs else {},
        )
        for i, trial in enumerate(progress)
    )


def _learner(
    tail: Tail, task: Task, stepper: Stepper | TwoRates, noise: torch.Generator, summed_loss: Tensor
) -> Step:
    def learn(*parts: Tensor) -> None:
        """One step on a batch, given as inputs, targets, inputs, targets and so on."""
        size = sum(map(len, parts[::2]))
        for inputs, targets in zip(parts[::2], parts[1::2], strict=True):
            losses = task.loss(tail(inputs, noise), targets)
            # No weight is shared, so the sum gives each trial its own gradient, NaN or not.
            (losses.sum() / size).backward()
            summed_loss.add_(losses.detach())
        stepper.step()

    return Replayed(learn, noise) if summed_loss.is_cuda else learn


def _set_up_thread(threads: int) -> None:
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)
    # The states of idle weights decay into denormal numbers, which are slow. Keras flushes too.
    torch.set_flush_denormal(True)


def _stepper(stack: Stack, total_steps: int) -> Stepper | TwoRates:
    tail, first = stack.tail, stack.trials[0]
    rest = total_steps, stack.optimizers, tail.heads.factor_gradients()
    stepper: Stepper | TwoRates
    if tail.stages is None or first.stage_rate == 1:
        stepper = Stepper(tail.parameters(), stack.trials, *rest)
    else:
        slower = first.changed(learning_rate=first.learning_rate * first.stage_rate)
        stepper = TwoRates(
            Stepper(tail.heads.parameters(), [first], *rest),
            Stepper(tail.stages.parameters(), [slower], *rest),
        )
    for index, progress in enumerate(stack.progress if stack.epoch else ()):
        stack.tail.load_weights(index, progress.last)
        stepper.load_states(index, progress.states)
    return stepper


def _shuffle(seed: int, epoch: int, size: int, noise: torch.Generator) -> Tensor:
    """Order and noise follow from the seed and the epoch, so resuming changes nothing."""
    random = np.random.default_rng([seed, epoch])
    noise.manual_seed(int(random.integers(2**62)))
    return torch.from_numpy(random.permutation(size)).to(noise.device)


def _batches(order: Tensor, size: int) -> list[Tensor]:
    """As in Keras the last partial batch is kept, but a lone example joins the batch before it."""
    return list(order.tensor_split(list(range(size, len(order) - 1, size))))


def _record(
    before: tuple[Progress, ...], tail: Tail, scores: Tensor, seconds: float
) -> tuple[Progress, ...]:
    after = []
    for index, (trial, values) in enumerate(zip(before, scores.tolist(), strict=True)):
        old, best = trial.curves, trial.best
        curves = replace(old, seconds=old.seconds + seconds / len(before))
        if old.diverged or not all(map(math.isfinite, values)):
            curves = replace(curves, diverged=True)
        else:
            curves = replace(
                curves,
                train_loss=(*old.train_loss, values[0]),
                val_loss=(*old.val_loss, values[1]),
                val_accuracy=(*old.val_accuracy, round(values[2], 12)),  # So that ties are ties.
            )
            if curves.best_epoch == curves.epochs:
                best = tail.weights_of(index)
        after.append(Progress(curves, best))
    return tuple(after)
