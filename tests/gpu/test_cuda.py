"""Run with `pytest --gpu tests/gpu`."""

import numpy as np
import pytest
import torch
from detector_samples import TINY_DETECTOR
from samples import QUICK, rows

import gunspot
from gunspot.base.workers import Threads
from gunspot.models.head import Heads
from gunspot.models.network import Network
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.models.tail import Tail
from gunspot.train import loop
from gunspot.train.optimizers import PAPER_OPTIMIZERS
from gunspot.train.task import Classification
from gunspot.train.trial import Trial

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs --gpu and a GPU")

RANDOM = np.random.default_rng(0)
LABELS = np.arange(130) % 2 == 0
FEATURES = (RANDOM.normal(size=(130, 12)) + 0.6 * LABELS[:, None]).astype(np.float32)
PIXELS = RANDOM.integers(0, 256, (130, 24, 24, 3), dtype=np.uint8)
BASE = Trial(backbone="small", width=8, learning_rate=0.01, batch_size=16, epochs=6)


def train(trials, inputs=FEATURES, until=6, start=None):
    first = trials[0]
    if inputs is FEATURES:
        tail = Tail(Heads(12, first.part(HeadShape), [t.dropout for t in trials], 0))
    else:
        tail = Network(first.part(NetworkSpec)).tail(first.part(HeadShape), [first.dropout], 0)
    task = Classification(inputs[:97], LABELS[:97], inputs[97:], LABELS[97:], inputs is PIXELS)
    stack = loop.Stack(tuple(trials), tail, *(start or (0, (loop.Progress(),) * len(trials))))
    return Threads().submit(loop.train, stack, task, until).result()


def test_every_optimizer_gives_what_it_gives_on_a_cpu_also_when_a_cpu_began(monkeypatch):
    trials = [
        BASE.changed(optimizer=name, schedule="cosine", weight_decay=0.1 * (index % 2))
        for index, name in enumerate(PAPER_OPTIMIZERS)
    ]
    with monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: False)
        begun, (_, on_cpu) = train(trials, until=2), train(trials)
    for _, results in (train(trials), train(trials, start=begun)):
        for on_gpu, expected in zip(results, on_cpu, strict=True):
            torch.testing.assert_close(on_gpu.last, expected.last, rtol=1e-3, atol=1e-4)
            assert on_gpu.curves.train_loss == pytest.approx(expected.curves.train_loss, rel=1e-3)


@pytest.mark.parametrize("inputs", [FEATURES, PIXELS], ids=["head", "network"])
def test_replayed_steps_give_what_plain_ones_give(monkeypatch, inputs):
    trial = BASE.changed(dropout=0.3, optimizer="sgd", pretrained=False, unfrozen="all")
    (replayed,) = train([trial], inputs)[1]
    monkeypatch.setattr(loop, "Replayed", lambda step, noise: step)
    torch.testing.assert_close(replayed.last, train([trial], inputs)[1][0].last)


@pytest.mark.parametrize("unfrozen", [0, 1, "all"])
def test_the_reported_scores_are_those_of_the_exported_model(labelled_photos, tmp_path, unfrozen):
    space = QUICK | {"unfrozen": unfrozen, "augment": True}
    run = gunspot.tune(labelled_photos, tmp_path, space=space)
    reported = rows(tmp_path / "predictions.csv")
    predicted = gunspot.load(tmp_path).predict([labelled_photos / row["path"] for row in reported])
    assert [result.score for result in predicted] == pytest.approx(
        [float(row["score"]) for row in reported], abs=2e-3
    )
    assert run.summary.test.rates["accuracy"].value > 0.9


def test_a_detector_learns_also_from_a_teacher(detector, frames, tmp_path):
    taught = gunspot.tune(frames, tmp_path, task="detect", space=TINY_DETECTOR, teacher=detector)
    assert min(run.summary.test_boxes["frames"].ap50 for run in (detector, taught)) > 0.7
