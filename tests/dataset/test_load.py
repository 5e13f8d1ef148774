import shutil

import pytest
from PIL import Image, ImageOps
from samples import write_class, write_photos

from gunspot.base.errors import GunspotError, UsageError
from gunspot.dataset.demo import draw_demo
from gunspot.dataset.load import load_dataset


def test_copies_never_straddle_splits(tmp_path):
    draw_demo(tmp_path, per_class=16)
    originals = sorted(tmp_path.glob("handgun/*.jpg"))
    for path in originals:
        image = Image.open(path)
        shutil.copy(path, path.with_suffix(".exact.jpg"))
        ImageOps.mirror(image).save(path.with_suffix(".flip.png"))
        image.resize((150, 120)).save(path.with_suffix(".small.jpg"), quality=60)
    photos = [photo for photo in load_dataset(tmp_path).photos if photo.positive]
    placed = {(photo.name.split(".")[0], photo.group, photo.split) for photo in photos}
    assert len(placed) == len({photo.group for photo in photos}) == len(originals)


def test_bad_files_are_set_aside(tmp_path):
    write_photos(tmp_path, 5)
    (tmp_path / "handgun/empty.jpg").touch()
    (tmp_path / "handgun/cut.png").write_bytes((tmp_path / "handgun/000.png").read_bytes()[:300])
    shutil.copy(tmp_path / "handgun/000.png", tmp_path / "loose.png")
    dataset = load_dataset(tmp_path)
    assert len(dataset.photos) == 10
    assert {file.name for file in dataset.set_aside} == {
        "handgun/empty.jpg",
        "handgun/cut.png",
        "loose.png",
    }


def test_given_splits_are_kept_but_not_their_leaks(tmp_path):
    for first, split in enumerate(("train", "valid", "test")):
        write_photos(tmp_path / split, 3, first=10 * first)
    shutil.copy(tmp_path / "test/handgun/020.png", tmp_path / "train/handgun/leak.png")
    dataset = load_dataset(tmp_path)
    assert [file.name for file in dataset.set_aside] == ["train/handgun/leak.png"]
    assert len(dataset.photos) == 18
    assert all(photo.name.startswith(photo.split) for photo in dataset.photos)


def test_too_few_photos_and_a_single_class_are_explained(tmp_path):
    write_class(tmp_path / "gun", True, 2)
    with pytest.raises(GunspotError, match="only one class folder"):
        load_dataset(tmp_path)
    write_class(tmp_path / "other", False, 9)
    with pytest.raises(GunspotError, match=r"too few photos with a handgun.*at least 3"):
        load_dataset(tmp_path)
    (tmp_path / "gun").rename(tmp_path / "a")
    with pytest.raises(UsageError, match="--positive"):
        load_dataset(tmp_path)
