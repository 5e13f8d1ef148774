import io

import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from gunspot.media import shelf
from gunspot.media.images import decoding_once, read_image


def large_jpeg(seed, orientation=1):
    exif, content = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    pixels = np.random.default_rng(seed).integers(0, 255, (600, 800, 3), np.uint8)
    Image.fromarray(pixels).save(content, "JPEG", exif=exif)
    return content.getvalue()


def facts(picture):
    image = picture.image
    return image.size, image.tobytes(), picture.size, picture.format, picture.quantization


@pytest.fixture
def decoded(monkeypatch):
    sizes, finish = [], JpegImagePlugin.JpegImageFile.load_end
    monkeypatch.setattr(
        JpegImagePlugin.JpegImageFile, "load_end", lambda own: sizes.append(own.size) or finish(own)
    )
    return sizes


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_large_photo_is_decoded_once_for_each_scale(tmp_path, decoded, orientation):
    path = tmp_path / "a.jpg"
    path.write_bytes(large_jpeg(0, orientation))
    reads = [(path, 64), (path.read_bytes(), 70), (path, 128), (path, 64)]
    expected = [facts(read_image(*read)) for read in reads]
    decoded.clear()
    with decoding_once():
        assert [facts(read_image(*read)) for read in reads] == expected
    assert decoded == [(100, 75), (200, 150)]
    read_image(path, 64)
    assert len(decoded) == 3


def test_a_photo_that_was_replaced_is_read_anew(tmp_path):
    path, new = tmp_path / "a.jpg", large_jpeg(1)
    expected = facts(read_image(new, 64))
    with decoding_once():
        path.write_bytes(large_jpeg(0))
        read_image(path, 64)
        path.write_bytes(new)
        assert facts(read_image(path, 64)) == expected


@pytest.mark.parametrize("trouble", ["full shelf", "full disk"])
def test_without_room_it_only_takes_longer(monkeypatch, decoded, trouble):
    if trouble == "full shelf":
        monkeypatch.setattr(shelf, "_MOST_BYTES", 0)
    else:
        monkeypatch.setattr(
            shelf.tempfile, "TemporaryFile", lambda **_: io.FileIO("/dev/full", "r+")
        )
    with decoding_once():
        assert facts(read_image(large_jpeg(0), 64)) == facts(read_image(large_jpeg(0), 64))
    assert len(decoded) == 2
