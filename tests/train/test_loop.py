from dataclasses import replace

import numpy as np
import pytest
import samples  # noqa: F401  It registers the network "small".
import torch
from torch import nn

from gunspot.base.workers import Threads
from gunspot.models.head import Heads
from gunspot.models.network import Network
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.models.tail import Tail
from gunspot.train import loop, memory
from gunspot.train.augment import augment
from gunspot.train.optimizers import PAPER_OPTIMIZERS
from gunspot.train.task import Classification, handgun_odds
from gunspot.train.trial import Trial

RANDOM = np.random.default_rng(0)
LABELS = np.arange(130) % 2 == 0
FEATURES = (RANDOM.normal(size=(130, 12)) + 0.6 * LABELS[:, None]).astype(np.float32)
PIXELS = RANDOM.integers(0, 256, (130, 24, 24, 3), dtype=np.uint8)
BASE = Trial(backbone="small", width=8, learning_rate=0.01, batch_size=16, epochs=4)
THREADS = Threads()


def task_on(inputs, **options):
    return Classification(inputs[:97], LABELS[:97], inputs[97:], LABELS[97:], **options)


def heads(trials):
    return Tail(Heads(12, trials[0].part(HeadShape), [t.dropout for t in trials], trials[0].seed))


def whole(trials):
    return Network(trials[0].part(NetworkSpec)).tail(HeadShape(layers=0), [0], trials[0].seed)


def train(trials, make=heads, task=None, until=None, start=None):
    epoch, progress = start or (0, (loop.Progress(),) * len(trials))
    stack = loop.Stack(tuple(trials), make(trials), epoch, progress)
    # On a worker, as in a real run, since training sets its thread's floating-point mode.
    return THREADS.submit(
        loop.train, stack, task or task_on(FEATURES), until or trials[0].epochs
    ).result()


def test_the_loop_agrees_with_plain_pytorch():
    trial = BASE.changed(optimizer="nadam")
    start = heads([trial]).heads
    plain = nn.Sequential(nn.Linear(12, 8), nn.ReLU(), nn.Linear(8, 2))
    for layer, weight, bias in zip(plain[::2], start.weights, start.biases, strict=True):
        layer.load_state_dict({"weight": weight[0], "bias": bias[0, :, 0]})
    optimizer = torch.optim.NAdam(plain.parameters(), lr=0.01, eps=1e-7)
    x, y = torch.tensor(FEATURES), torch.tensor(LABELS).long()
    balance = 97 / (2 * y[:97].bincount())
    for epoch in range(4):
        order = loop._shuffle(0, epoch, 97, torch.Generator())
        for batch in order.split([16] * 5 + [17]):
            optimizer.zero_grad()
            losses = nn.functional.cross_entropy(
                plain(x[batch]), y[batch], balance, reduction="none"
            )
            losses.mean().backward()
            optimizer.step()
    _, (ours,) = train([trial])
    torch.testing.assert_close(ours.last["heads.weights.0"][0], plain[0].weight.detach())


@pytest.mark.parametrize("layers", [0, 2])
def test_a_trial_gives_the_same_alone_and_in_a_stack(layers):
    trials = [
        BASE.changed(
            optimizer=name, layers=layers, dropout=0.1 * (i % 3), weight_decay=0.1 * (i % 2)
        )
        for i, name in enumerate(PAPER_OPTIMIZERS)
    ]
    for trial, stacked in zip(trials, train(trials)[1], strict=True):
        (alone,) = train([trial])[1]
        torch.testing.assert_close(stacked.last, alone.last)
        assert stacked.curves.val_loss == pytest.approx(alone.curves.val_loss, rel=1e-4)


def test_the_seed_decides_the_result():
    first, again, other = (
        train([BASE.changed(seed=s, dropout=0.2)])[1][0].curves.val_loss for s in (1, 1, 2)
    )
    assert first == again != other


def test_a_diverged_trial_fails_alone():
    wild = BASE.changed(optimizer="sgd", learning_rate=1e30)
    (bad, good), (_, beside_a_tame_one) = train([wild, BASE])[1], train([BASE, BASE])[1]
    assert bad.curves.diverged
    assert bad.curves.best_accuracy == 0.5
    assert good.curves.val_loss == beside_a_tame_one.curves.val_loss


@pytest.mark.parametrize("network", [False, True])
def test_training_on_equals_training_straight_through(network):
    trial = BASE.changed(dropout=0.2, schedule="cosine", pretrained=False, unfrozen="all")
    setting = (whole, task_on(PIXELS, augment_pixels=True)) if network else (heads, None)
    (straight,) = train([trial], *setting)[1]
    (continued,) = train([trial], *setting, start=train([trial], *setting, until=2))[1]
    assert replace(continued.curves, seconds=0) == replace(straight.curves, seconds=0)
    torch.testing.assert_close(
        (continued.last, continued.best), (straight.last, straight.best), rtol=0, atol=0
    )


def test_the_best_weights_are_those_of_the_best_epoch():
    trial = BASE.changed(learning_rate=0.1, epochs=20)
    (progress,) = train([trial])[1]
    tail = heads([trial])
    tail.load_weights(0, progress.best)
    assert progress.curves.best_epoch < 20
    assert task_on(FEATURES).validate(tail)[1].item() == pytest.approx(
        max(progress.curves.val_accuracy)
    )


@pytest.mark.parametrize("learning", [False, True])
def test_pretrained_batch_norm_stays_frozen_unless_asked(learning):
    trial = BASE.changed(unfrozen="all", train_batch_norm=learning, epochs=1)
    before, after = whole([trial]).weights_of(0), train([trial], whole, task_on(PIXELS))[1][0].last
    changed = {
        name.removeprefix("stages.1.") for name in before if not before[name].equal(after[name])
    }
    assert "0.0.weight" in changed
    assert {name in changed for name in ("0.1.weight", "0.1.running_mean")} == {learning}


def test_a_batch_passed_in_parts_gives_the_same_step(monkeypatch):
    trial = BASE.changed(unfrozen="all", optimizer="sgd", batch_size=64, epochs=1)
    (at_once,) = train([trial], whole, task_on(PIXELS))[1]
    monkeypatch.setattr(memory, "_CPU_BYTES", 100_000)
    assert memory.examples_at_once(whole([trial]), torch.tensor(PIXELS[:2])) < 16
    torch.testing.assert_close(train([trial], whole, task_on(PIXELS))[1][0].last, at_once.last)


def test_batches_are_those_of_keras_but_never_of_one():
    def sizes(total, size):
        return [len(batch) for batch in loop._batches(torch.arange(total), size)]

    assert (len(sizes(4200, 32)), sizes(4200, 256)[-1]) == (132, 104)
    assert (sizes(65, 32), sizes(5, 32)) == ([32, 33], [5])


def test_a_rare_class_is_not_ignored():
    labels = np.arange(2000) % 40 == 0
    x = (np.random.default_rng(1).normal(size=(2000, 12)) + 0.6 * labels[:, None]).astype(
        np.float32
    )
    trial = BASE.changed(layers=0, batch_size=100, epochs=10)
    tail = heads([trial])
    tail.load_weights(0, train([trial], task=Classification(x, labels, x, labels))[1][0].last)
    assert (handgun_odds(tail, x)[labels] >= 0).mean() > 0.7


def test_cached_views_alternate_between_epochs():
    task = Classification(np.arange(4.0)[:, None], LABELS[:2], FEATURES, LABELS)
    seen = [task.batch(torch.arange(2), epoch, None)[0].flatten().tolist() for epoch in (0, 1)]
    assert seen == [[0, 3], [2, 1]]


def test_augmentation_keeps_an_object_at_the_edge():
    pixels = torch.zeros(50, 32, 32, 3, dtype=torch.uint8)
    pixels[:, :3, :3] = 200
    changed = augment(pixels, torch.Generator().manual_seed(0))
    assert changed.flatten(1).amax(1).min() > 140
    assert 10 < (changed[:, :, 16:].flatten(1).amax(1) > 0).sum() < 40


@pytest.mark.parametrize("rate", [0.01, 3.0], ids=["live units", "silent units"])
def test_factored_gradients_give_what_whole_ones_give(monkeypatch, rate):
    trial = BASE.changed(layers=2, width=300, optimizer="adagrad", learning_rate=rate, epochs=1)
    monkeypatch.setattr(memory, "_CPU_BYTES", 20_000)  # Several backward passes to a step.
    (whole_gradients,) = train([trial])[1]
    monkeypatch.setattr("gunspot.models.head.WIDE", 1)
    assert len(heads([trial]).heads.factor_gradients()) == 3
    torch.testing.assert_close(
        train([trial])[1][0].last, whole_gradients.last, rtol=1e-3, atol=1e-3 * rate
    )
