"""Likely wrong labels: where a model that saw neither a photo nor its copies disagrees."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import softmax

FEWEST_GROUPS = 10
"""A class with fewer different photos teaches too little to overrule a person."""

_FOLDS = 5
_RIDGE = 3.0
_EXPECTED_MISTAKES = 0.03


def label_doubts(
    features: NDArray[np.float32], labels: Sequence[int], groups: Sequence[int]
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """For each photo, the probability that its label is wrong, and the likeliest other class.

    Labels count from 0, and every class must occur in several groups.
    """
    given = np.eye(max(labels) + 1, dtype=bool)[np.asarray(labels)]
    scores = _out_of_fold_scores(features, given, _folds(np.asarray(labels), np.asarray(groups)))
    logits = _calibrated(scores, given)
    # Rarity alone must cast no doubt on a class, and neither must plenty: take the milder view.
    views = (logits, logits - np.log(given.mean(axis=0)))
    doubts = np.min([(softmax(view, axis=1) * ~given).sum(axis=1) for view in views], axis=0)
    return doubts, np.where(given, -np.inf, logits).argmax(axis=1)


def _folds(labels: NDArray[np.intp], groups: NDArray[np.intp]) -> NDArray[np.intp]:
    """Deal out whole groups, so that no copy vouches for a photo's label."""
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    return labels[first].argsort(kind="stable").argsort()[group_of] % _FOLDS


def _out_of_fold_scores(
    features: NDArray[np.float32], given: NDArray[np.bool_], folds: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Ridge regression on the labels. A few wrong ones barely move it, and one pass over the
    photos serves every fold: a fold's normal equations are the whole set's less its own part."""
    centre, targets = features.mean(axis=0), (given - given.mean(axis=0)).astype(np.float32)

    def rows(fold: int) -> NDArray[np.float32]:
        centred = features[folds == fold] - centre
        return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-6)

    parts = [
        (x.T @ x, x.T @ targets[folds == fold]) for fold, x in enumerate(map(rows, range(_FOLDS)))
    ]
    gram = sum((own for own, _ in parts), _RIDGE * np.eye(features.shape[1]))
    moments = sum(own for _, own in parts)
    scores = np.empty(given.shape)
    for fold, (own_gram, own_moments) in enumerate(parts):
        weights = solve(gram - own_gram, moments - own_moments, assume_a="pos")
        scores[folds == fold] = rows(fold) @ weights
    return scores


def _calibrated(scores: NDArray[np.float64], given: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Log-odds of the true class, fitted on the understanding that some labels are mistakes."""

    def logits(terms: NDArray[np.float64]) -> NDArray[np.float64]:
        return terms[0] * scores + terms[1:]

    def surprise(terms: NDArray[np.float64]) -> float:
        likelihood = softmax(logits(terms), axis=1)[given] + _EXPECTED_MISTAKES
        return float(0.01 * terms[0] ** 2 - np.log(likelihood).sum())

    start = np.append(1.0, np.log(given.mean(axis=0)))
    # Scores that run against the labels are noise, and prove nothing about them.
    bounds = [(0, None)] + [(None, None)] * given.shape[1]
    return logits(minimize(surprise, start, bounds=bounds).x)
