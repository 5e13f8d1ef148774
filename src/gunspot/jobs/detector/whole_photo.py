"""Teach a detector to judge a whole photo. By its best box alone, it is a weak classifier."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gunspot.dataset.photos import Photo
from gunspot.jobs.workbench import labels_of
from gunspot.metrics.calibration import fit_blend
from gunspot.runtime.card import ModelCard, WholePhoto, box_odds
from gunspot.runtime.evaluate import Examined
from gunspot.runtime.model import Model

_MOST_PHOTOS = 4000
_FEWEST_OF_A_KIND = 10
_SLACK = 0.01
"""The inverse of the penalty on the weights."""


def photos_to_learn_from(train: Sequence[Photo]) -> list[Photo]:
    """From a camera's frames it would learn the room."""
    photos = [photo for photo in train if not photo.frame]
    return photos[:: 1 + len(photos) // _MOST_PHOTOS]


def with_whole_photo(
    card: ModelCard, model: Model, train: Sequence[Photo], val: Sequence[Photo], seen: Examined
) -> ModelCard:
    """`card`, with such a head if it makes fewer errors on `val`, in which `seen` was found."""
    photos, labels = photos_to_learn_from(train), labels_of(val)
    if np.bincount(labels_of(photos), minlength=2).min() < _FEWEST_OF_A_KIND:
        return card
    from sklearn.linear_model import LogisticRegression  # Every `tune` would wait a second for it.

    known = model.rough_features([photo.path for photo in photos])
    mean, spread = known.mean(0), known.std(0) + known.std(0).mean()
    head = LogisticRegression(C=_SLACK, class_weight="balanced", max_iter=1000)
    head.fit((known - mean) / spread, labels_of(photos))
    weights = head.coef_[0] / spread
    shift = head.intercept_[0] - weights @ mean

    by_box = np.array([box_odds(score) for score in seen.best_scores])
    odds = [np.array(seen.features) @ weights + shift, by_box]
    blend = fit_blend(odds, labels, [1.0, 1.0], share=labels.mean(), shift=True)
    whole = WholePhoto(
        tuple((blend.weights[0] * weights).astype(float).round(6).tolist()),
        blend.weights[1],
        float(blend.weights[0] * shift + blend.shift),
    )

    def errors(own: ModelCard) -> int:
        return int(np.sum((seen.photo_scores(own) >= own.threshold) != labels))

    return min(card, replace(card, whole_photo=whole), key=errors)
