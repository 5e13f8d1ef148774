import numpy as np
import pytest

from gunspot.metrics.detection import evaluate_boxes
from gunspot.metrics.rates import Rate

SMALL, LARGE = [10, 10, 30, 30], [0, 0, 200, 200]
NONE = np.empty((0, 5))


def test_a_case_worked_by_hand():
    truth = [np.array([SMALL]), np.array([LARGE]), NONE[:, :4], np.array([SMALL])]
    found = [
        np.array([[*SMALL, 0.9], [11, 11, 31, 31, 0.6]]),
        np.array([[*LARGE, 0.7]]),
        np.array([[*SMALL, 0.8]]),
        NONE,
    ]
    result = evaluate_boxes(truth, found, threshold=0.75)
    # Precision is 1 up to a recall of 1/3, then 2/3 up to 2/3. A second box on a gun is false.
    assert result.ap50 == pytest.approx((34 + 33 * 2 / 3) / 101)
    assert result.ap50_by_size == pytest.approx({"small": 51 / 101, "medium": None, "large": 1})
    assert (result.box_recall, result.false_boxes) == (Rate(1, 3), 1)
    assert result.empty_images_flagged == Rate(1, 1)
    assert result.recall_at_false_boxes["0.2"] == Rate(1, 3)
    assert result.curve == [(0, 0.33333), (0.25, 0.66667)]


def test_frames_of_one_sequence_count_as_one_draw():
    hit = np.repeat(np.arange(10) % 2 == 0, 20)
    truth = [np.array([SMALL])] * 200
    found = [np.array([[*SMALL, 0.9]]) if own else NONE for own in hit]
    alone, grouped = (
        evaluate_boxes(truth, found, 0.5, groups).ap50_interval
        for groups in ((), np.repeat(range(10), 20).tolist())
    )
    assert grouped[0] < alone[0] < 0.5 < alone[1] < grouped[1]


def test_nothing_true_and_nothing_found():
    assert evaluate_boxes([NONE[:, :4]] * 2, [NONE] * 2, 0.5).ap50 is None
    assert evaluate_boxes([np.array([SMALL])] * 2, [NONE] * 2, 0.5).ap50 == 0
