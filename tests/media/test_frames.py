import pytest

from gunspot.media.frames import has_class_folders, sequences


@pytest.mark.parametrize(
    ("folders", "classed"),
    [
        (["handgun", "no_handgun"], True),
        (["train/pistol", "train/other"], True),
        (["0", "1"], True),
        (["knives"], True),
        (["1", "2", "3"], False),
        (["seq01", "seq02"], False),
        (["take 0", "camera no 2"], False),
        ([], False),
    ],
)
def test_class_folders_are_told_from_sequences(tmp_path, folders, classed):
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
    assert has_class_folders(tmp_path) == classed


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a/1.jpg", "a/2.jpg", "b/1.jpg", "c/1.jpg"], ["a", "a", "b", "c"]),
        (
            ["cam1_001.jpg", "cam1_002.jpg", "cam2_1.jpg", "hall-7.png"],
            ["cam1", "cam1", "cam2", "hall"],
        ),
        (["1.jpg", "2.jpg", "3.jpg"], [None] * 3),
    ],
)
def test_sequences_go_by_folder_and_else_by_name(names, expected):
    assert sequences(names) == expected
