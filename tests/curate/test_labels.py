import numpy as np
import pytest

from gunspot.curate.content import WRONG_LABEL_DOUBT
from gunspot.curate.labels import label_doubts


def clusters(labels, seed=0, distance=1.0):
    rng = np.random.default_rng(seed)
    centres = distance * rng.normal(size=(labels.max() + 1, 40))
    return (centres[labels] + rng.normal(size=(len(labels), 40))).astype(np.float32)


@pytest.mark.parametrize("classes", [2, 4])
def test_wrong_labels_and_only_those_are_doubted(classes):
    true = np.arange(300) % classes
    given = np.where(np.arange(300) < 9, (true + 1) % classes, true)
    doubts, others = label_doubts(clusters(true), given, range(300))
    assert np.flatnonzero(doubts > WRONG_LABEL_DOUBT).tolist() == list(range(9))
    assert others[:9].tolist() == true[:9].tolist()


def test_copies_do_not_vouch_for_each_other():
    true = np.arange(200) % 2
    rows = np.append(np.arange(200), [0] * 8)
    features, given = clusters(true)[rows], np.where(rows == 0, 1, true[rows])
    assert label_doubts(features, given, rows)[0][0] > WRONG_LABEL_DOUBT
    assert label_doubts(features, given, range(len(rows)))[0][0] < WRONG_LABEL_DOUBT


@pytest.mark.parametrize("rare", [12, 100])
def test_features_that_tell_nothing_accuse_no_label(rare):
    labels = (np.arange(200) < rare).astype(int)
    doubts, _ = label_doubts(clusters(labels, distance=0), labels, range(200))
    assert doubts.max() < WRONG_LABEL_DOUBT


def test_identical_features_are_survived():
    doubts, _ = label_doubts(np.ones((40, 8), np.float32), np.arange(40) % 2, range(40))
    assert doubts == pytest.approx(0.5, abs=0.05)
