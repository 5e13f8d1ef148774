import io
import os
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from gunspot.base.errors import ImageError
from gunspot.base.parallel import map_ordered
from gunspot.media.images import read_image
from gunspot.media.preprocess import Preprocessing

pillow_heif.register_heif_opener()

QUARTERS = np.array([[[220, 30, 30], [30, 200, 30]], [[30, 30, 220], [230, 230, 230]]], np.uint8)
UPRIGHT = Image.fromarray(QUARTERS).resize((96, 64), Image.Resampling.NEAREST)
GREY = UPRIGHT.convert("L")


def saved(image, format, **options):
    content = io.BytesIO()
    image.save(content, format, **options)
    return content.getvalue()


def gap(source, expected):
    image = read_image(source).image
    assert (image.mode, image.size) == ("RGB", expected.size)
    return np.abs(np.asarray(image, float) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "HEIF", "AVIF"])
def test_formats_are_known_by_content(tmp_path, format):
    path = tmp_path / "пистолет 拳銃 é.jpg"
    path.write_bytes(saved(UPRIGHT, format))
    assert gap(path, UPRIGHT) < 6


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_once(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(saved(UPRIGHT, "PNG", exif=exif))))
    content = saved(UPRIGHT, format, exif=exif.tobytes())
    assert gap(content, expected) < 6
    assert gap(read_image(content).image, expected) < 6
    assert read_image(content, at_least=8).size == expected.size


@pytest.mark.parametrize(
    ("image", "format", "expected"),
    [
        (UPRIGHT.convert("CMYK"), "JPEG", UPRIGHT),
        (UPRIGHT.convert("CMYK"), "TIFF", UPRIGHT),
        (UPRIGHT.quantize(8), "PNG", UPRIGHT),
        (UPRIGHT.convert("RGBA"), "PNG", UPRIGHT),
        (GREY, "JPEG", GREY),
        (GREY.convert("LA"), "PNG", GREY),
        (Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257), "PNG", GREY),
        (Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257), "TIFF", GREY),
        (Image.fromarray(np.asarray(GREY, np.float32) / 255), "TIFF", GREY),
    ],
)
def test_modes(image, format, expected):
    assert gap(saved(image, format), expected) < 4


def test_transparency_becomes_white():
    white = Image.new("RGB", (4, 4), "white")
    assert gap(saved(Image.new("RGBA", (4, 4)), "PNG"), white) == 0
    assert gap(saved(Image.new("P", (4, 4)), "GIF", transparency=0), white) == 0


def test_arrays():
    pixels = np.asarray(UPRIGHT)
    assert (
        gap(pixels, UPRIGHT) == gap(pixels / 255, UPRIGHT) == gap(pixels.astype(int), UPRIGHT) == 0
    )
    with pytest.raises(ImageError, match="height x width"):
        read_image(pixels.transpose(2, 0, 1))
    with pytest.raises(ImageError, match="pixel values"):
        read_image(pixels / 128 - 1)


def test_a_large_jpeg_is_decoded_small():
    picture = read_image(saved(UPRIGHT.resize((2400, 1600)), "JPEG"), at_least=224)
    assert (picture.image.size, picture.size) == ((600, 400), (2400, 1600))


def claiming(width, height):
    content = saved(GREY, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


NOISE = Image.frombytes("RGB", (64, 64), np.random.default_rng(0).bytes(64 * 64 * 3))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "not a JPEG"),
        (saved(UPRIGHT, "PPM"), "not a JPEG"),
        (saved(NOISE, "JPEG")[:1500], "truncated"),
        (saved(NOISE, "PNG")[:1500], "truncated"),
        (claiming(15_000, 15_000), "over the limit of 120 megapixels"),
        (claiming(20_000, 20_000), "over the limit of 250 megapixels"),
        (claiming(90_000, 90_000), "limit"),
    ],
    ids=range(8),
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_files_name_themselves_and_the_cause(tmp_path, content, reason):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(ImageError, match=rf"bad\.jpg: .*{reason}"):
        read_image(tmp_path / "bad.jpg")


def test_a_huge_file_or_a_pipe_is_refused_unread(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(2**30)
    os.mkfifo(tmp_path / "pipe.jpg")
    for name, reason in (("huge.jpg", "512 MiB"), ("pipe.jpg", "not a regular file")):
        with pytest.raises(ImageError, match=reason):
            read_image(tmp_path / name)


def test_preprocessing_keeps_the_edges():
    pixels = Preprocessing(8).pixels(UPRIGHT.resize((800, 64)))
    assert np.array_equal(pixels[::7, ::7], QUARTERS)


def test_threads_may_be_given_one_unread_image(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (600, 800, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    for picture in map_ordered(read_image, [Image.open(tmp_path / "a.png")] * 4, 4):
        assert np.array_equal(picture.image, pixels)
