import hashlib

import numpy as np
import pytest
from copy_pictures import landscape, scanned
from PIL import Image, ImageFilter

from gunspot.base.errors import ImageError
from gunspot.dataset import scan as scanning
from gunspot.dataset.scan import scan


def test_a_photo_is_described_upright_and_by_content(tmp_path):
    path, exif = tmp_path / "turned.png", Image.Exif()
    exif[0x0112] = 6
    landscape(0, (1200, 600)).save(path, "JPEG", exif=exif)
    [photo] = scan([path])
    assert (photo.path, photo.size, photo.format) == (path, (600, 1200), "JPEG")
    assert photo.digest == hashlib.sha256(path.read_bytes()).hexdigest()
    assert photo.file_bytes == path.stat().st_size


@pytest.mark.parametrize("quality", [5, 30, 50, 75, 92, 100])
def test_jpeg_quality_is_recovered(tmp_path, quality):
    landscape(0).save(tmp_path / "photo.jpg", quality=quality)
    assert scan([tmp_path / "photo.jpg"])[0].jpeg_quality == quality


def test_sharpness_and_contrast_follow_the_pixels(tmp_path):
    pictures = [
        landscape(1),
        landscape(1).filter(ImageFilter.GaussianBlur(3)),
        Image.new("L", (5, 5)),
    ]
    sharp, soft, blank = scanned(tmp_path, pictures, ".png")
    assert sharp.sharpness > 3 * soft.sharpness > blank.sharpness == blank.contrast == 0
    assert sharp.contrast == pytest.approx(np.std(pictures[0].convert("L")), rel=0.02)
    assert sharp.jpeg_quality is None


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_bad_files_are_named_in_their_places(tmp_path, suffix):
    paths = [photo.path for photo in scanned(tmp_path, [landscape(n) for n in range(11)], suffix)]
    paths[1].write_bytes(paths[1].read_bytes()[: paths[1].stat().st_size * 3 // 4])
    paths[4].write_bytes(b"")
    paths[8].write_text("<html>Not found</html>")
    paths[9].unlink()
    results = scan(paths)
    bad = [place for place, result in enumerate(results) if isinstance(result, ImageError)]
    assert bad == [1, 4, 8, 9]
    assert all(str(results[place]).startswith(f"{paths[place]}: ") for place in bad)
    assert results[10].path == paths[10]


def test_known_content_is_not_decoded_again_whatever_its_name(tmp_path, monkeypatch):
    [first] = scanned(tmp_path, [landscape(2)])
    monkeypatch.delattr(scanning, "read_image")
    [second] = scan([first.path.rename(tmp_path / "renamed.jpg")])
    assert (second.path.name, second.sharpness) == ("renamed.jpg", first.sharpness)
    np.testing.assert_array_equal(second.thumbnail, first.thumbnail)
