import numpy as np
import pytest
from audit_samples import catalogue_shot, pixels_of, scene
from PIL import Image, ImageOps

from gunspot.curate.appearance import FILTER_SCORE
from gunspot.curate.filters import filter_score, is_greyscale, tone_statistics

FILTERS = {
    "sepia": lambda image: ImageOps.colorize(image.convert("L"), (46, 26, 8), (255, 240, 200)),
    "tint": lambda image: Image.blend(image, Image.new("RGB", image.size, "magenta"), 0.35),
    "posterize": lambda image: ImageOps.posterize(image, 2),
}


@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_is_told_from_its_original(name):
    image = scene(5)
    assert filter_score(pixels_of(image)) < FILTER_SCORE
    assert filter_score(pixels_of(FILTERS[name](image))) > FILTER_SCORE


@pytest.mark.parametrize("colour", ["black", "white", "red"])
def test_statistics_stay_finite_on_one_flat_colour(colour):
    assert np.isfinite(tone_statistics(pixels_of(Image.new("RGB", (9, 9), colour)))).all()


def test_greyscale_means_a_scene_without_its_colour():
    assert is_greyscale(pixels_of(scene(6).convert("L")))
    assert not is_greyscale(pixels_of(scene(6)))
    assert not is_greyscale(pixels_of(catalogue_shot().convert("L")))
