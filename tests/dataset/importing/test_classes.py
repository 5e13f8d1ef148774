"""A photo gets the right class, or the user gets a question."""

import pytest
from import_samples import BOX, ROW, coco, contents, folder

from gunspot.base.errors import UsageError
from gunspot.dataset.importing import import_data


def classes_of(tmp_path, folders, **options):
    """The class that the photo in each folder gets. The first part of each path is the source."""
    folder(tmp_path, {f"{name}/{seed}.jpg": seed for seed, name in enumerate(folders)})
    sources = [tmp_path / name.split("/")[0] for name in folders]
    import_data(sources, tmp_path / "set", **options)
    found = {int(name.split("/")[1][:-4]): name for name in contents(tmp_path / "set")}
    return "".join(found.get(seed, "-")[0] for seed in range(len(folders)))


@pytest.mark.parametrize(
    ("folders", "options", "expected"),
    [
        (["s/Pistols", "s/Revolver", "s/knife", "s/toy_pistol", "s/shotgun"], {}, "hhnnn"),
        (["s/gun", "s/no-gun", "s/NoGun", "s/rifle"], {}, "hnnn"),
        (["s/0", "s/1"], {}, "nh"),
        (["s/0", "s/1"], {"positive": ["0"]}, "hn"),
        (["s/x/train/pistol", "s/x/test/pistol/a", "s/x/valid/cats"], {}, "hhn"),
        (["s/2020/pistol", "s/2021/pistol", "s/2021/cats"], {}, "hhn"),
        (["s/weapons/pistol", "s/no_weapons/street"], {}, "hn"),
        (["s", "s/pistol", "s/other"], {}, "-hn"),
        (["handgun", "no_handgun", "no_handgun/street"], {}, "hnn"),
        (["pistols/pistol", "pistols/other"], {"positive": ["pistol"]}, "hn"),
        (["pistol/pistol", "pistol/other"], {"positive": ["pistol"]}, "hn"),
        (["s/arma", "s/cats", "t/pistol", "t/dogs"], {"positive": ["arma"]}, "hnhn"),
        (["s/gun", "s/pistol", "s/cats"], {"ignore": ["gun"]}, "-hn"),
        (["s/gun", "s/pistol"], {"negative": ["GUN"]}, "nh"),
        (["knives/a", "knives/b", "t/pistol", "t/dogs"], {"as_class": "no_handgun"}, "nnhn"),
        (["originals", "t/pistol", "t/dogs"], {"as_class": "handgun"}, "hhn"),
        (["originals", "knives"], {"positive": ["originals"], "negative": ["knives"]}, "hn"),
    ],
)
def test_names_that_are_clear_or_settled(tmp_path, folders, options, expected):
    assert classes_of(tmp_path, folders, **options) == expected


@pytest.mark.parametrize(
    ("folders", "options", "question"),
    [
        (["s/a", "s/b"], {}, "whether 'a', 'b' mean"),
        (["s/gun", "s/pistol", "s/cats"], {}, "'gun'"),
        (["s/pistol", "s/Glock 17"], {}, "--positive 'Glock 17'"),
        (["s/pistol", "s/hangun"], {}, "'hangun'"),
        (["s/pistol", "s/pistola"], {}, "'pistola'"),
        (["s/pistol", "s/unlabeled"], {}, "'unlabeled'"),
        (["s/pistol", "s/misc/glock"], {}, "'glock'"),
        (["s/photos/pistol", "s/photos/cats", "s/cctv/day"], {}, "whether 'cctv' means"),
        (["s/pistol", "s/0"], {}, "'0'"),
        (["s/0", "s/1", "s/2"], {}, "'1'"),
        (["s/weapons/knife", "s/other"], {}, "'weapons/knife'"),
        (["s/pistol", "s/other/pistol"], {}, "'other/pistol'"),
        (["handguns/revolver", "handguns/compact"], {}, "'compact'"),
        (["weapons/knife", "weapons/rifle"], {}, "nothing says which class"),
        (["holiday"], {}, "--as handgun"),
        (["pistols"], {"as_class": "no_handgun"}, "its name says handguns"),
        (["s/pistol", "s/cats"], {"positive": ["pistl"]}, "No source has a class named 'pistl'"),
        (["s/pistol"], {"positive": ["a"], "ignore": ["A"]}, "more than one of"),
        (["s/0", "s/1", "t/0", "t/7"], {"positive": ["0"]}, "one at a time"),
        (["s/0", "s/1", "t/0", "t/1"], {"positive": ["0"]}, "one at a time"),
    ],
)
def test_names_in_doubt_are_asked_about(tmp_path, folders, options, question):
    with pytest.raises(UsageError, match=question):
        classes_of(tmp_path, folders, **options)
    assert not (tmp_path / "set").exists()


def test_yolo_class_numbers_never_speak_for_themselves(tmp_path):
    files = {"images/a.jpg": 1, "labels/a.txt": f"0 {ROW}", "images/b.jpg": 2}
    source = folder(tmp_path / "pistols", files | {"labels/b.txt": f"1 {ROW}"})
    with pytest.raises(UsageError, match="--positive 0"):
        import_data(source, tmp_path / "set")
    import_data(source, tmp_path / "set", positive=["0"])
    assert contents(tmp_path / "set") == {"handgun/a.jpg": [BOX], "no_handgun/b.jpg": None}


def test_a_category_that_no_photo_uses_raises_no_question(tmp_path):
    labels = coco({"a.jpg": ["pistol"], "b.jpg": ["cat"]}, ("Guns", "pistol", "cat"))
    source = folder(tmp_path / "s", {"a.jpg": 1, "b.jpg": 2, "_annotations.coco.json": labels})
    import_data(source, tmp_path / "set")
    assert set(contents(tmp_path / "set")) == {"handgun/a.jpg", "no_handgun/b.jpg"}


def test_a_folder_that_contradicts_the_labels_keeps_the_photo_out(tmp_path):
    files = {"pistol/a.jpg": 1, "pistol/a.txt": "", "other/b.jpg": 2}
    files |= {"other/x.json": coco({"b.jpg": ["pistol"]})}
    result = import_data(folder(tmp_path / "s", files), tmp_path / "set")
    assert [outcome.status for outcome in result.outcomes] == ["skipped", "skipped"]


def test_several_unnamed_box_classes_in_a_class_folder_need_a_number(tmp_path):
    files = {"pistol/a.jpg": 1, "pistol/a.txt": f"0 0.1 0.1 0.1 0.1\n1 {ROW}", "cats/b.jpg": 2}
    source = folder(tmp_path / "s", files)
    with pytest.raises(UsageError, match="classes 0, 1 and no list of names"):
        import_data(source, tmp_path / "set")
    import_data(source, tmp_path / "set", positive=["1"])
    assert contents(tmp_path / "set") == {"handgun/a.jpg": [BOX], "no_handgun/b.jpg": None}
