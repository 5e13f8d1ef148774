from dataclasses import replace

import numpy as np
import pytest
from detector_samples import frame

import gunspot
from gunspot.runtime.card import WholePhoto
from gunspot.runtime.model import PACKAGED
from gunspot.runtime.second_look import look_again


def red_finder(scenes):
    """One cell for each scene, with the box around all that is red."""
    cells = np.zeros((len(scenes), 1, 1, 5), np.float32)
    for cell, scene in zip(cells, scenes, strict=True):
        rows, columns = np.nonzero(scene[..., 0] > 150)
        if len(rows):
            cell[:] = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, 0.9
    return cells


@pytest.mark.parametrize("gun", [(300, 200, 340, 220), (0, 0, 30, 50), (200, 90, 640, 480)])
def test_a_box_is_moved_to_its_gun_and_a_lone_opinion_is_outvoted(gun):
    rough = np.array([[*np.add(gun, 6), 0.6]])
    ((*box, score),) = look_again(red_finder, frame(1, gun, (640, 480)), rough)
    assert (box, score) == (pytest.approx(gun, abs=4), pytest.approx(0.8))
    assert look_again(red_finder, frame(1, None, (640, 480)), rough)[0, 4] == pytest.approx(0.2)


def test_the_whole_photo_never_overrules_a_box_that_is_drawn():
    card = replace(gunspot.load().card, whole_photo=WholePhoto((1.0,), 0, 0))
    least, against = card.box_threshold, np.array([-9.0])
    assert (
        card.photo_score(least - 0.01, against) < card.threshold < card.photo_score(least, against)
    )


def test_thresholds_that_sites_stored_for_the_packaged_model_still_apply():
    assert (
        gunspot.load().digest == "a8d3a0d0b0bf448b2c4ff394251e22a9c3f000f691abdd75aca4e2e2cd7478a9"
    )


def test_the_packaged_model_is_small_and_is_the_default():
    assert PACKAGED.stat().st_size <= 12e6
    assert gunspot.load().digest == gunspot.load("packaged").digest
    assert gunspot.detect(frame(1))[0].boxes == ()
    assert gunspot.predict(frame(1))[0].label == "no_handgun"
