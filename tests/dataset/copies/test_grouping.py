import shutil
from random import Random

import numpy as np
import pytest
from copy_pictures import landscape, scanned, with_noise
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from gunspot.dataset.copies import Copies, find_copies, grouping
from gunspot.dataset.scan import scan

BICUBIC = Image.Resampling.BICUBIC


def stamped(picture):
    picture = picture.copy()
    font = ImageFont.load_default(36)
    ImageDraw.Draw(picture).text(
        (20, 70), "stockphoto", "white", font, stroke_width=1, stroke_fill=0
    )
    return picture


def framed(picture):
    return ImageOps.expand(ImageOps.expand(picture, 14, "ivory"), 12, "brown")


EDITS = {
    "tiny": lambda picture: picture.resize((48, 36)),
    "enlarged": lambda picture: picture.resize((1200, 900)),
    "squashed": lambda picture: picture.resize((100, 300)),
    "mirrored": ImageOps.mirror,
    "upside down": ImageOps.flip,
    "quarter turn": lambda picture: picture.rotate(90, expand=True),
    "tilted": lambda picture: picture.rotate(17, BICUBIC),
    "cropped": lambda picture: picture.crop((50, 10, 220, 150)),
    "cut to portrait": lambda picture: picture.crop((60, 0, 180, 180)),
    "grey": ImageOps.grayscale,
    "darkened": lambda picture: picture.point(lambda level: level**2 // 255),
    "blurred": lambda picture: picture.filter(ImageFilter.GaussianBlur(3)),
    "noisy": lambda picture: with_noise(picture, 25, 0),
    "letterboxed": lambda picture: ImageOps.pad(picture, (240, 320)),
    "framed": framed,
    "watermarked": stamped,
}


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    originals = [landscape(seed) for seed in range(len(EDITS))]
    copies = [edit(picture) for edit, picture in zip(EDITS.values(), originals, strict=True)]
    return scanned(tmp_path_factory.mktemp("edited"), originals + copies)


def link_of(copies, photo):
    return next(link for link in copies.links if photo in (link.first, link.second))


def all_apart(scans):
    return len(set(find_copies(scans).groups)) == len({photo.digest for photo in scans})


@pytest.mark.parametrize("name", EDITS)
def test_an_edited_copy_joins_its_original_and_nothing_else(edited, name):
    groups, original = find_copies(edited).groups, list(EDITS).index(name)
    members = [photo for photo, group in enumerate(groups) if group == groups[original]]
    assert members == [original, original + len(EDITS)]


@pytest.mark.parametrize(
    ("name", "words"),
    [("mirrored", "mirrored"), ("quarter turn", "about 90 degrees"), ("cropped", "cropped")],
)
def test_the_evidence_names_the_edit(edited, name, words):
    link = link_of(find_copies(edited), list(EDITS).index(name))
    assert link.kind == "copy"
    assert words in link.evidence


def test_the_order_given_has_no_effect(edited, tmp_path, monkeypatch):
    groups = find_copies(edited).groups
    order = Random(0).sample(range(len(edited)), len(edited))
    monkeypatch.setenv("GUNSPOT_CACHE", str(tmp_path))
    shuffled = find_copies([edited[index] for index in order])
    assert shuffled.groups == tuple(groups[index] for index in order)
    assert all(
        shuffled.groups[link.first] == shuffled.groups[link.second] for link in shuffled.links
    )
    assert len(shuffled.links) == len(edited) - len(set(groups))


def test_a_second_call_compares_no_pixels(edited, monkeypatch):
    first = find_copies(edited)
    monkeypatch.delattr(grouping, "link_by_pixels")
    assert find_copies(edited) == first


def test_no_photos_and_one_photo(edited):
    assert find_copies([]) == Copies((), ())
    assert find_copies(edited[:1]) == Copies((0,), ())


def test_the_same_bytes_are_linked_even_when_blank(tmp_path):
    [blank] = scanned(tmp_path, [Image.new("RGB", (9, 9))])
    copies = find_copies([blank, *scan([shutil.copy(blank.path, tmp_path / "again.jpg")])])
    assert copies.groups == (0, 0)
    assert [link.kind for link in copies.links] == ["identical"]


def test_roboflow_twins_are_linked_by_name(tmp_path):
    names = [f"{stem}_jpg.rf.{digit * 32}.jpg" for stem, digit in ("a1", "a2", "b3")] + [
        "a_jpg.jpg"
    ]
    for seed, name in enumerate(names):
        landscape(seed).save(tmp_path / name)
    copies = find_copies(scan([tmp_path / name for name in names]))
    assert [({link.first, link.second}, link.kind) for link in copies.links] == [({0, 1}, "name")]


def test_frames_of_a_fixed_camera_are_one_scene(tmp_path):
    frames = []
    for camera in (1, 2):
        for step in range(6):
            frame = landscape(camera)
            frame.paste(landscape(9, (45, 110)), (10 + 35 * step, 50))
            frames.append(with_noise(frame, 3, step))
    copies = find_copies(scanned(tmp_path, frames))
    assert len(set(copies.groups[:6])) == len(set(copies.groups[6:])) == 1
    assert copies.groups[0] != copies.groups[6]
    assert {link.kind for link in copies.links} == {"scene"}


def test_crowds_of_close_copies_do_not_hide_each_other(tmp_path):
    whole = landscape(3)
    versions = whole, whole.crop((40, 30, 230, 170)), whole.rotate(20, BICUBIC)
    pictures = [with_noise(version, 2, seed) for version in versions for seed in range(70)]
    assert set(find_copies(scanned(tmp_path, pictures)).groups) == {0}


@pytest.mark.parametrize("shared", [stamped, framed])
def test_a_shared_watermark_or_frame_links_nothing(tmp_path, shared):
    assert all_apart(scanned(tmp_path, [shared(landscape(seed)) for seed in range(12)]))


def test_products_with_one_outline_stay_apart_but_their_copies_do_not(tmp_path):
    outline = Image.new("L", (240, 180))
    corners = [(10, 15), (230, 15), (215, 70), (235, 170), (150, 170), (135, 75), (10, 65)]
    ImageDraw.Draw(outline).polygon(corners, 255)
    white = Image.new("RGB", outline.size, "white")
    products = [
        Image.composite(landscape(seed).point(lambda level: level // 2), white, outline)
        for seed in range(10)
    ]
    copies = find_copies(scanned(tmp_path, [*products, products[0].resize((150, 150))]))
    assert [{link.first, link.second} for link in copies.links] == [{0, 10}]


def shape(x, y, side=64):
    picture = Image.new("RGB", (64, 64), (200, 200, 200))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((x, y, x + 26, y + 7), "black")
    pen.rectangle((x, y, x + 8, y + 20), "black")
    return picture.resize((side, side), BICUBIC)


@pytest.mark.parametrize("noise", [0, 4, 20])
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_one_shape_in_different_places_is_no_copy(tmp_path, noise, suffix):
    places = [(x, y) for x in range(4, 34, 6) for y in range(4, 40, 9)]
    pictures = [with_noise(shape(*place), noise, seed) for seed, place in enumerate(places)]
    assert all_apart(scanned(tmp_path, pictures, suffix))


def test_one_shape_on_different_noise_is_no_copy(tmp_path):
    assert all_apart(scanned(tmp_path, [with_noise(shape(9, 9), 8, seed) for seed in range(8)]))


def test_a_plain_picture_joins_its_resized_and_mirrored_copies(tmp_path):
    pictures = [shape(9, 9), shape(9, 9, side=200), ImageOps.mirror(shape(9, 9)), shape(20, 30)]
    groups = find_copies(scanned(tmp_path, pictures)).groups
    assert groups[0] == groups[1] == groups[2] != groups[3]


@pytest.mark.filterwarnings("error")
def test_pictures_with_nothing_to_compare_stay_apart(tmp_path):
    ramp = Image.linear_gradient("L")
    stripes = Image.fromarray(np.uint8(np.indices((64, 64))[0] // 8 % 2 * 255))
    pictures = [Image.new("L", (40, 40), level) for level in (0, 1, 128, 255)]
    pictures += [Image.new("L", (1, 1), 7), ramp, ramp.rotate(90), stripes, stripes.rotate(90)]
    pictures += [landscape(1).resize((3000, 1)), landscape(2).resize((2, 900))]
    pictures += [with_noise(pictures[2], 30, seed) for seed in range(5)]
    assert all_apart(scanned(tmp_path, pictures, ".png"))
