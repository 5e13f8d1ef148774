import io

import pytest
from audit_samples import catalogue_shot, pixels_of, scene
from PIL import Image, ImageOps

from gunspot.curate.frames import framed_share


def as_jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=75)
    return pixels_of(Image.open(file))


@pytest.mark.parametrize("colour", ["black", "white", "red", (20, 160, 90)])
@pytest.mark.parametrize("width", [12, 32, 80])
def test_a_solid_frame_is_found_and_measured(colour, width):
    framed = ImageOps.expand(scene(1), width, colour)
    assert framed_share(as_jpeg(framed)) == pytest.approx(1 - (256 / framed.width) ** 2, abs=0.05)


@pytest.mark.parametrize("bars", [(0, 30), (30, 0)])
def test_letterbox_bars_are_a_frame(bars):
    assert framed_share(as_jpeg(ImageOps.expand(scene(2), bars, "black"))) > 0.15


@pytest.mark.parametrize("border", [0, 2, (0, 0, 0, 30)])
def test_a_hairline_or_a_single_bar_is_no_frame(border):
    assert framed_share(as_jpeg(ImageOps.expand(scene(3), border, "black"))) == 0


def test_a_catalogue_shot_is_framed_only_when_it_has_a_frame():
    assert framed_share(as_jpeg(catalogue_shot())) == 0
    assert framed_share(as_jpeg(ImageOps.expand(catalogue_shot(), 40, "white"))) == 0
    assert framed_share(as_jpeg(ImageOps.expand(catalogue_shot(), 20, "navy"))) > 0
