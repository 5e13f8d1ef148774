import numpy as np
import pytest
from PIL import ExifTags, Image

from gunspot.media.boxes import Box, format_yolo, parse_yolo, read_boxes, write_boxes
from gunspot.media.images import read_image
from gunspot.media.text import LabelError

CLEAN = "0 0.5 0.375 0.5 0.25\n2 0.25 0.5 0.5 1\n"
ROWS = [(0, (0.25, 0.25, 0.75, 0.5)), (2, (0, 0, 0.5, 1))]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.rstrip().encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "  \n\n").encode(),
        CLEAN.replace(" ", "\t").encode(),
        CLEAN.replace(" ", ",").encode(),
        CLEAN.replace(" ", ", ").encode(),
        CLEAN.replace(" ", ";").replace(".", ",").encode(),
        CLEAN.replace(".", ",").encode(),
        CLEAN.replace("\n", " 0.9\n").encode(),
        b"# class x y w h\n0.0 5e-1 .375 0.5 0.25 # pistol\n2.000e+00 0.25 0.5 0.5 1\n",
        b"0 0.25 0.25 0.75 0.3 0.5 0.5\n2 0 0 0.5 0 0.5 1 0 1\n",
    ],
)
def test_ordinary_ways_of_saving_read_the_same(content):
    assert parse_yolo(content, "a.txt") == ROWS


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 40 15 40 10", "not pixels"),
        ("0 0.5 0.5 0.5", "has 5 values"),
        ("pistol 0.5 0.5 0.5 0.5", "'pistol' is not a number"),
        ("0 nan 0.5 0.5 0.5", "'nan' is not a number"),
        ("-1 0.5 0.5 0.5 0.5", "whole number"),
        ("0.5 0.5 0.5 0.5 0", "whole number"),
        ("0 0.5 0.5 0 0.5", "no area"),
    ],
)
def test_a_bad_row_names_its_line_and_cause(row, cause):
    with pytest.raises(LabelError, match=f"a.txt, line 3: .*{cause}"):
        parse_yolo((CLEAN + row).encode(), "a.txt")


def test_a_box_over_the_edge_is_cut():
    assert parse_yolo(b"0 1 0 0.5 0.5", "a.txt") == [(0, (0.75, 0, 1, 0.25))]


def test_missing_and_empty_files_differ(tmp_path):
    photo = tmp_path / "a_jpg.rf.0123.jpg"
    assert read_boxes(photo) is None
    write_boxes(photo, [])
    assert read_boxes(photo) == []
    write_boxes(photo, [Box(*ROWS[0][1])])
    assert read_boxes(photo) == ROWS[:1]
    assert [path.name for path in tmp_path.iterdir()] == ["a_jpg.rf.0123.txt"]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_box_turns_as_the_image_reader_turns_its_pixels(tmp_path, orientation):
    pixels = np.zeros((40, 80), np.uint8)
    pixels[4:12, 8:32] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    upright = read_image(tmp_path / "a.png").image
    box = Box(8, 4, 32, 12).scaled(1 / 80, 1 / 40).upright(orientation)
    assert box.scaled(*upright.size) == pytest.approx(upright.getbbox())


def test_a_speck_of_a_box_can_be_read_back():
    assert len(parse_yolo(format_yolo([Box(0.5, 0.5, 0.5 + 1e-9, 0.6)]).encode(), "a")) == 1
