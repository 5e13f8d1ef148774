import pytest

from gunspot.base.errors import GunspotError, UsageError
from gunspot.media.classes import list_labelled, names_no_handgun, positive_folders


@pytest.mark.parametrize(
    ("positive", "others"),
    [
        ("handgun", "no_handgun"),
        ("Gun", "Not Gun"),
        ("true", "false"),
        ("1", "0"),
        ("handguns", "knives/rifles/other"),
        ("pistol/revolver", "background"),
        ("has_gun", "NoGun"),
        ("gun", "nogun"),
        ("Hand Guns", "toy guns/machine_gun/non-gun"),
        ("weapon", "without_weapon"),
        ("positives", "negatives"),
        ("0_gun", "1_other"),
        ("armed", "unarmed"),
    ],
)
def test_the_handgun_class_is_found_by_name(positive, others):
    assert positive_folders(f"{others}/{positive}".split("/")) == set(positive.split("/"))


@pytest.mark.parametrize(
    "folders", ["a/b", "cats/dogs", "0/1/2", "guns/pistols/other", "gun_shop/street"]
)
def test_unclear_names_ask(folders):
    with pytest.raises(UsageError, match="--positive"):
        positive_folders(folders.split("/"))


def test_the_user_can_name_the_class():
    assert positive_folders(["Armas Cortas", "gun"], ["armas_cortas"]) == {"Armas Cortas"}
    with pytest.raises(UsageError, match="none of the class folders: a, b"):
        positive_folders(["a", "b"], ["c"])


def test_only_a_clear_name_rules_handguns_out():
    names = ["knives", "no_gun", "pistolas", "gun", "gun_and_knife"]
    assert [names_no_handgun(name) for name in names] == [True, True, False, False, False]


def test_split_folders_and_subfolders(tmp_path):
    expected = {
        "Valid/Gun/a.jpg": ("Gun", "val"),
        "other/test/b.jpg": ("other", "test"),
        "other/street/night/c.jpg": ("other", None),
        "train/gun/more/d.jpg": ("Gun", "train"),
    }
    for name in [*expected, "loose.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    files, loose = list_labelled(tmp_path)
    assert {file.name: (file.folder, file.given_split) for file in files} == expected
    assert loose == [tmp_path / "loose.jpg"]


def test_a_folder_without_classes_is_explained(tmp_path):
    with pytest.raises(GunspotError, match="one folder per class"):
        list_labelled(tmp_path)
    with pytest.raises(UsageError, match="does not exist"):
        list_labelled(tmp_path / "missing")
