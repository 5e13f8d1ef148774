import cv2
import numpy as np
import pytest
from copy_pictures import landscape

from gunspot.dataset.copies.alignment import overlay
from gunspot.dataset.copies.poses import inverse, largest_shift, warp


def thumbnail(seed):
    return np.asarray(landscape(seed, (128, 128)).convert("L"))


@pytest.mark.parametrize("seed", range(5))
def test_a_rough_guess_is_refined_to_a_fraction_of_a_pixel(seed):
    rng = np.random.default_rng(seed)
    pose = np.vstack([cv2.getRotationMatrix2D((64, 64), rng.uniform(-30, 30), 1.2), (0, 0, 1)])
    guess = pose.copy()
    guess[:2, 2] += rng.uniform(-2, 2, 2)
    aligned = overlay(thumbnail(seed), warp(thumbnail(seed), inverse(pose)), guess)
    assert largest_shift(inverse(pose) @ aligned.pose, inset=32) < 0.3


def test_unrelated_pictures_do_not_align():
    assert overlay(thumbnail(0), thumbnail(1), np.eye(3)) is None


@pytest.mark.parametrize(
    "guess",
    [np.zeros((3, 3)), np.diag([9.0, 9, 1]), np.array([[1.0, 0, 500], [0, 1, 0], [0, 0, 1]])],
)
def test_absurd_guesses_are_refused(guess):
    assert overlay(thumbnail(0), thumbnail(0), guess) is None
