"""The paper's eight optimizers, exactly as in Keras 2.4. Each rule is written once.

A rule is arithmetic on one weight `w`, its gradient `g` and two states. All that depends only on
the settings and the step is worked out beforehand, in float64, as its coefficients. Rules hold no
float literals, which would turn their float32 arithmetic into float64.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gunspot.train.hyper import Hyper
from gunspot.train.kernels import Rule, maximum, sqrt

Value = Any
"""A number in the compiled rule, a tensor on a GPU."""
Updated = tuple[Value, Value, Value]
PerStep = NDArray[Any]


@dataclass(frozen=True)
class Optimizer:
    rule: Rule
    coefficients: Callable[[Hyper, PerStep, PerStep], Sequence[ArrayLike]]
    """(settings, rate per step, step numbers from 1) -> the rule's arguments after its states."""
    initial: Callable[[Hyper], Sequence[float]]
    """The starting value of each state that the rule keeps: none, one or two."""
    uses: tuple[str, ...] = ()
    """The internals that matter to it. Trials that differ only in others are trained once."""
    default_rate: float = 0.001


def sgd(w: Value, g: Value, velocity: Value, _: Value, rate: Value, momentum: Value) -> Updated:
    velocity = momentum * velocity - rate * g
    return w + velocity, velocity, _


def adagrad(w: Value, g: Value, v: Value, _: Value, rate: Value, eps: Value) -> Updated:
    v = v + g * g
    return w - rate * g / (sqrt(v) + eps), v, _


def adadelta(
    w: Value, g: Value, v: Value, u: Value, rate: Value, pace: Value, eps: Value
) -> Updated:
    v = v + pace * (g * g - v)
    delta = g * sqrt((u + eps) / (v + eps))
    return w - rate * delta, v, u + pace * (delta * delta - u)


def rmsprop(w: Value, g: Value, v: Value, velocity: Value, *k: Value) -> Updated:
    rate, pace, momentum, eps_inside, eps_outside = k
    v = v + pace * (g * g - v)
    velocity = momentum * velocity + rate * g / (sqrt(v + eps_inside) + eps_outside)
    return w - velocity, v, velocity


def adam(w: Value, g: Value, m: Value, v: Value, *k: Value) -> Updated:
    rate, pace_1, pace_2, eps = k
    m = m + pace_1 * (g - m)
    v = v + pace_2 * (g * g - v)
    return w - rate * m / (sqrt(v) + eps), m, v


def adamax(w: Value, g: Value, m: Value, u: Value, *k: Value) -> Updated:
    rate, pace_1, beta_2, eps = k
    m = m + pace_1 * (g - m)
    u = maximum(beta_2 * u, abs(g))
    return w - rate * m / (u + eps), m, u


def nadam(w: Value, g: Value, m: Value, v: Value, *k: Value) -> Updated:
    rate_of_g, rate_of_m, pace_1, pace_2, unbias, eps = k
    m = m + pace_1 * (g - m)
    v = v + pace_2 * (g * g - v)
    return w - (rate_of_g * g + rate_of_m * m) / (sqrt(v * unbias) + eps), m, v


def ftrl(
    w: Value, g: Value, v: Value, z: Value, rate: Value, per_rate: Value, tiny: Value
) -> Updated:
    """It rebuilds each weight from its states, so the first step erases the initial weights."""
    summed = v + g * g
    root = sqrt(summed)
    z = z + g - w * (root - sqrt(v)) * per_rate
    return -rate * z / maximum(root, tiny), summed, z


def _adadelta_coefficients(h: Hyper, rate: PerStep, t: PerStep) -> Sequence[ArrayLike]:
    return rate, 1 - (0.95 if h.rho is None else h.rho), h.epsilon


def _rmsprop_coefficients(h: Hyper, rate: PerStep, t: PerStep) -> Sequence[ArrayLike]:
    # With momentum, Keras calls a TensorFlow kernel that puts epsilon under the root.
    epsilons = (h.epsilon, 0) if h.momentum else (0, h.epsilon)
    return rate, 1 - (0.9 if h.rho is None else h.rho), h.momentum, *epsilons


def _adam_coefficients(h: Hyper, rate: PerStep, t: PerStep) -> Sequence[ArrayLike]:
    unbiased = rate * np.sqrt(1 - h.beta_2**t) / (1 - h.beta_1**t)
    return unbiased, 1 - h.beta_1, 1 - h.beta_2, h.epsilon


def _adamax_coefficients(h: Hyper, rate: PerStep, t: PerStep) -> Sequence[ArrayLike]:
    return rate / (1 - h.beta_1**t), 1 - h.beta_1, h.beta_2, h.epsilon


def _nadam_coefficients(h: Hyper, rate: PerStep, t: PerStep) -> Sequence[ArrayLike]:
    def mu(step: PerStep) -> PerStep:
        return h.beta_1 * (1 - 0.5 * 0.96 ** (0.004 * step))

    # The running product of mu is below 1e-100 by step 400, whatever beta_1 is.
    product = np.cumprod(mu(np.arange(1, 401)))[np.minimum(t, 400) - 1]
    rate_of_g = rate * (1 - mu(t)) / (1 - product)
    rate_of_m = rate * mu(t + 1) / (1 - product * mu(t + 1))
    return rate_of_g, rate_of_m, 1 - h.beta_1, 1 - h.beta_2, 1 / (1 - h.beta_2**t), h.epsilon


def _zeros(h: Hyper) -> Sequence[float]:
    return 0, 0


_ADAM_USES = ("beta_1", "beta_2", "epsilon")

OPTIMIZERS: dict[str, Optimizer] = {
    "adadelta": Optimizer(adadelta, _adadelta_coefficients, _zeros, ("rho", "epsilon")),
    "adagrad": Optimizer(
        adagrad,
        lambda h, rate, t: (rate, h.epsilon),
        lambda h: (h.initial_accumulator,),
        ("epsilon", "initial_accumulator"),
    ),
    "adam": Optimizer(adam, _adam_coefficients, _zeros, _ADAM_USES),
    "adamax": Optimizer(adamax, _adamax_coefficients, _zeros, _ADAM_USES),
    "ftrl": Optimizer(
        ftrl,
        lambda h, rate, t: (rate, 1 / rate, 1e-30),
        lambda h: (h.initial_accumulator, 0),
        ("initial_accumulator",),
    ),
    "nadam": Optimizer(nadam, _nadam_coefficients, _zeros, _ADAM_USES),
    "rmsprop": Optimizer(rmsprop, _rmsprop_coefficients, _zeros, ("rho", "momentum", "epsilon")),
    "sgd": Optimizer(
        sgd, lambda h, rate, t: (rate, h.momentum), lambda h: (0,), ("momentum",), 0.01
    ),
}
PAPER_OPTIMIZERS = tuple(OPTIMIZERS)


def register_optimizer(name: str, optimizer: Optimizer) -> None:
    """Make `name` usable as the `optimizer` of a search space."""
    OPTIMIZERS[name.lower()] = optimizer
