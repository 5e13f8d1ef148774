import pytest
from audit_samples import pixels_of, scene
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from gunspot.curate.appearance import WATERMARK_SCORE
from gunspot.curate.watermarks import find_watermark


@pytest.mark.parametrize(
    ("at", "place"), [((208, 240), "bottom right"), ((46, 14), "top left"), ((128, 128), "centre")]
)
def test_translucent_text_is_found_and_placed(at, place):
    # Crisp little triangles could pass for a logo.
    image = Image.eval(scene(4).filter(ImageFilter.GaussianBlur(2)), lambda level: level * 0.6)
    assert find_watermark(pixels_of(image)).score < WATERMARK_SCORE
    font = ImageFont.load_default(16)
    ImageDraw.Draw(image, "RGBA").text(at, "stockphoto", (255, 255, 255, 160), font, "mm")
    mark = find_watermark(pixels_of(image))
    assert mark.score > WATERMARK_SCORE
    assert mark.place == place
