import json
from pathlib import Path

import numpy as np
import pytest
import torch

from gunspot.train.hyper import Hyper
from gunspot.train.optimizers import PAPER_OPTIMIZERS
from gunspot.train.schedules import rate_factor
from gunspot.train.stepper import Stepper

ORACLE = dict(np.load(Path(__file__).with_name("keras_oracle.npz")))
CASES = [Hyper(**case) for case in json.loads(str(ORACLE["cases"]))]


def run(hypers, dtype=torch.float64, fused=True):
    """The weights after every step, (steps, trials, values), with all trials in one stack."""
    start = torch.tensor(ORACLE["start"], dtype=dtype)
    weights = torch.nn.Parameter(start.repeat(len(hypers), 1))
    stepper = Stepper([weights], hypers, total_steps=200, fused=fused)
    history = []
    for step, gradient in enumerate(ORACLE["gradients"]):
        if step % 50 == 0:
            stepper.prepare(step, 50)
        weights.grad = torch.tensor(gradient, dtype=dtype).repeat(len(hypers), 1)
        stepper.step()
        history.append(weights.detach().double().numpy().copy())
    return np.array(history)


@pytest.fixture(scope="module", params=[True, False], ids=["compiled", "tensors"])
def history(request):
    return run(CASES, fused=request.param)


def test_the_oracle_covers_all_eight():
    assert {case.optimizer for case in CASES} == set(PAPER_OPTIMIZERS)
    assert len(PAPER_OPTIMIZERS) == 8


@pytest.mark.parametrize("index", range(len(CASES)), ids=[case.optimizer for case in CASES])
def test_weights_move_as_in_keras(history, index):
    ours, theirs = history[ORACLE["steps"] - 1, index], ORACLE["weights"][index]
    # Keras holds its settings in float32, which shifts 1 - beta_2 by 1.3e-5 of its value.
    np.testing.assert_allclose(
        ours - ORACLE["start"], theirs - ORACLE["start"], rtol=1e-4, atol=1e-19
    )
    if CASES[index].optimizer == "ftrl":  # Its change is nearly all erasure, which hides the rest.
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-19)


def test_float32_follows_float64():
    np.testing.assert_allclose(run(CASES, torch.float32)[-1], run(CASES)[-1], rtol=1e-3, atol=1e-6)


def test_weight_decay_is_that_of_adamw():
    hypers = [Hyper(optimizer="sgd", learning_rate=0.01, weight_decay=decay) for decay in (0, 0.5)]
    expected = np.tile(ORACLE["start"], (2, 1))
    for gradient in ORACLE["gradients"]:
        expected = expected * [[1], [1 - 0.01 * 0.5]] - 0.01 * gradient
    np.testing.assert_allclose(run(hypers)[-1], expected, rtol=1e-9)


def test_a_schedule_scales_each_step():
    hyper = Hyper(optimizer="sgd", learning_rate=0.1, schedule="step")
    rates = np.repeat([0.1, 0.1, 0.01, 0.001], 50)
    np.testing.assert_allclose(run([hyper])[-1, 0], ORACLE["start"] - rates @ ORACLE["gradients"])


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [("constant", [1, 1, 1]), ("cosine", [1, 0.9755, 0.4218]), ("one_cycle", [0.04, 1, 0.5])],
)
def test_schedules(schedule, expected):
    assert rate_factor(schedule, np.array([0, 0.1, 0.55])) == pytest.approx(expected, abs=1e-4)
