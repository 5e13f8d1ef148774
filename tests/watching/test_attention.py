import numpy as np
import pytest
from detector_samples import frame
from PIL import Image
from watch_samples import MODEL

import gunspot
from gunspot.media.boxes import Box
from gunspot.watching.attention import Attention
from gunspot.watching.motion import SHRINK


def grey(spots=(), level=100):
    image = Image.new("L", (1920 // SHRINK, 1080 // SHRINK), level)
    for x, y in spots:
        image.paste(0, (x // SHRINK, y // SHRINK, x // SHRINK + 3, y // SHRINK + 6))
    return image


def covered(windows):
    mask = np.zeros((1080, 1920), bool)
    for x1, y1, x2, y2 in windows:
        mask[y1:y2, x1:x2] = True
    return mask


@pytest.mark.parametrize("seed", range(20))
def test_all_that_moves_is_searched_and_little_else(seed):
    attention = Attention([])
    assert covered(attention.windows(grey(), 0)).all()
    spots = np.random.default_rng(seed).integers(0, (1900, 1050), (3, 2)).tolist()
    mask = covered(attention.windows(grey(spots), 0.4))
    assert all(mask[y : y + 24, x : x + 12].all() for x, y in spots)
    assert mask.mean() < 0.08
    assert attention.windows(grey(spots), 0.8) == []


def test_uncovered_ground_is_skipped_but_a_gun_that_shows_again_is_not():
    attention, gun, box = Attention([]), grey([(900, 500)]), Box(850, 450, 960, 570)
    attention.windows(grey(), 0)
    assert attention.windows(gun, 0.1)
    assert attention.windows(grey(), 0.2) == []
    for time in range(1, 10):
        attention.windows(gun, time, [box])
    attention.windows(grey(), 9.1)
    assert covered(attention.windows(gun, 9.2))[510, 905]


def test_a_change_of_light_is_no_motion():
    attention = Attention([])
    attention.windows(grey(), 0)
    assert attention.windows(grey(level=140), 0.4) == []


@pytest.mark.parametrize("step", [0.4, 0.5, 1.0])
def test_a_still_scene_is_searched_whole_in_any_ten_seconds(step):
    attention, last = Attention([]), np.zeros((1080, 1920), np.float32)
    for time in np.arange(0, 25, step):
        assert time - last.min() <= 10
        last[covered(attention.windows(grey(), time))] = time


def test_a_limit_spreads_a_storm_over_several_looks_and_starves_no_part():
    attention, random, masks = Attention([]), np.random.default_rng(0), []
    for time in range(60):
        noise = Image.fromarray(random.integers(0, 2, (27, 48), np.uint8) * 255)
        storm = noise.resize(grey().size, Image.Resampling.NEAREST)
        masks.append(covered(attention.windows(storm, time / 4, most=1_100_000)))
        assert masks[-1].sum() < 1_300_000
    assert np.any(masks[-4:], 0).all()


def test_only_zones_are_searched():
    attention = Attention([((0, 0), (0.25, 0), (0.25, 1), (0, 1))])
    masks = [covered(attention.windows(grey([(1500, 100 * t)]), t)) for t in range(10)]
    assert masks[0][:, :480].all()
    assert not np.any(masks, 0)[:, 600:].any()


@pytest.mark.parametrize("gun", [(500, 300, 530, 326), (3, 4, 33, 32), (965, 570, 998, 598)])
def test_a_window_finds_what_the_whole_frame_does(gun):
    model, image = gunspot.load(MODEL), frame(1, gun, (1000, 600))
    window = Box(gun[0] - 20, gun[1] - 20, gun[2] + 20, gun[3] + 20)
    found = model.search(image, model.card.box_threshold, [window])
    assert len(found)
    np.testing.assert_allclose(found, model.detect(image)[0].array, atol=3)
