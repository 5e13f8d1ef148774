from types import SimpleNamespace

import numpy as np
import pytest

from gunspot.jobs.detector.adapting import judge
from gunspot.runtime.evaluate import Examined

PHOTOS = [
    SimpleNamespace(source=source, frame=source == "site") for source in ("site", "site", "web")
]


def seen(guns, false):
    """The score of each photo's gun, and of a false box in it."""
    found = [
        np.array([[0, 0, 9, 9, g], [50, 50, 60, 60, f]]) for g, f in zip(guns, false, strict=True)
    ]
    return Examined([np.array([[0, 0, 9, 9]])] * 3, found, [None] * 3)


@pytest.mark.parametrize(
    ("guns", "false", "may_lower", "verdict"),
    [
        ([0.9, 0.9, 0.9], [0.1] * 3, True, (True, 0.5)),
        ([0.9, 0.9, 0.4], [0.45, 0.1, 0.1], True, (True, 0.4)),
        ([0.9, 0.9, 0.4], [0.45, 0.45, 0.1], True, (False, 0.5)),
        ([0.9, 0.9, 0.4], [0.1] * 3, False, (False, 0.5)),
    ],
)
def test_gains_at_the_site_excuse_no_loss_elsewhere(guns, false, may_lower, verdict):
    old = seen([0.9, 0.1, 0.9], [0.8, 0.1, 0.1])
    result = judge(PHOTOS, old, 0.5, seen(guns, false), 0.5, may_lower=may_lower)
    assert (result.accepted, result.threshold) == verdict


@pytest.mark.parametrize(("gained", "accepted"), [(0, False), (1, True)])
def test_replayed_photos_may_lose_a_twentieth_if_the_site_gains_as_many(gained, accepted):
    def finding(site, web):
        scores = [0.9 * (n < site) for n in range(2)] + [0.9 * (n < web) for n in range(20)]
        found = [np.array([[0, 0, 9, 9, score]]) for score in scores]
        return Examined([np.array([[0, 0, 9, 9]])] * 22, found, [None] * 22)

    photos = PHOTOS + PHOTOS[2:] * 19
    result = judge(photos, finding(1, 20), 0.5, finding(1 + gained, 19), 0.5, may_lower=False)
    assert result.accepted == accepted
