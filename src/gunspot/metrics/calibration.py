"""Turn raw log-odds into probabilities that mean what they say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from gunspot.metrics.curves import Labels, Scores

_WEIGHT_SPREAD = 0.5
_SHIFT_SPREAD = 0.5
"""Priors. A few validation errors must not move a good model far."""
_LEAST_WEIGHT = 0.01
_BINS = 10


@dataclass(frozen=True)
class Blend:
    """A weighted sum of several models' log-odds. For one model, it is Platt's scaling."""

    weights: tuple[float, ...]
    shift: float = 0.0

    def __call__(self, odds: Sequence[Any]) -> Any:
        """For arrays and tensors alike."""
        return sum(w * values for w, values in zip(self.weights, odds, strict=True)) + self.shift


def fit_blend(
    odds: Sequence[Scores], labels: Labels, expected: Sequence[float], *, share: float, shift: bool
) -> Blend:
    """The likeliest blend near the `expected` weights, were half of all photos handguns.

    `share` is the share of handguns among all photos, of which these may be a part. Without
    `shift`, no photo changes sides at a score of one half.
    """
    inputs = np.column_stack([*odds, np.ones(len(labels))])
    balance = np.where(labels, 0.5 / share, 0.5 / (1 - share))
    # Platt's targets: n photos without an error support odds of n to 1, and no more.
    targets = np.where(labels, 1 - 1 / (labels.sum() + 2), 1 / ((~labels).sum() + 2))
    prior = np.array([*expected, 0.0])
    spread = np.array([*[_WEIGHT_SPREAD] * len(expected), _SHIFT_SPREAD])

    def cost(values: Scores) -> tuple[float, Scores]:
        blended, away = inputs @ values, (values - prior) / spread
        loss = balance @ (np.logaddexp(0, blended) - targets * blended) + away @ away / 2
        return loss, (balance * (expit(blended) - targets)) @ inputs + away / spread

    least = _LEAST_WEIGHT if len(expected) == 1 else 0
    bounds = [*[(least, None)] * len(expected), (None, None) if shift else (0, 0)]
    *weights, offset = minimize(cost, prior, jac=True, bounds=bounds).x.round(6).tolist()
    return Blend(tuple(weights), offset)


def calibration_error(labels: Labels, scores: Scores) -> float:
    """The mean gap between score and share of handguns in ten bins, with the classes balanced."""
    balance = np.where(labels, 0.5 / labels.sum(), 0.5 / (~labels).sum())
    bins = np.minimum(scores * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, balance * (scores - labels))).sum())
