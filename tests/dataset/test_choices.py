import pytest

from gunspot.base.errors import GunspotError
from gunspot.dataset.choices import Choice, read_choices, record_choices, tidy_choices

A, B = "a" * 64, "b" * 64
DROP = Choice(action="drop", name="handgun/é\n.jpg")
RELABEL = Choice(action="relabel", folder="no_handgun")


@pytest.fixture
def file(tmp_path):
    record_choices(tmp_path, {A: DROP})
    return tmp_path / "gunspot-choices.jsonl"


def test_no_file_means_no_choices(tmp_path):
    assert read_choices(tmp_path) == {}


def test_the_last_word_counts_and_tidying_keeps_it(tmp_path, file):
    record_choices(tmp_path, {A: RELABEL, B: DROP})
    record_choices(tmp_path, {B: None})
    assert read_choices(tmp_path) == {A: RELABEL}
    tidy_choices(tmp_path)
    assert read_choices(tmp_path) == {A: RELABEL}
    assert len(file.read_text().splitlines()) == 2


def test_a_kill_at_any_byte_loses_only_the_last_choice(tmp_path, file):
    before = file.stat().st_size
    record_choices(tmp_path, {B: DROP})
    whole = file.read_bytes()
    for length in range(before, len(whole) - 1, 7):
        file.write_bytes(whole[:length])
        assert read_choices(tmp_path) == {A: DROP}
        record_choices(tmp_path, {B: RELABEL})
        assert read_choices(tmp_path) == {A: DROP, B: RELABEL}


def test_it_survives_a_windows_editor(tmp_path, file):
    file.write_bytes(file.read_text().replace("\n", "\r\n\r\n").rstrip().encode("utf-8-sig"))
    record_choices(tmp_path, {B: RELABEL})
    assert read_choices(tmp_path) == {A: DROP, B: RELABEL}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "line 1: .*newer gunspot"),
        ('"drop"', '"delete"', "line 2: action"),
        ('"drop"', '"relabel"', 'line 2: "relabel" needs a "folder"'),
        ('"drop"', "drop", "line 2: not a JSON record"),
        (A, "a", "line 2: digest"),
    ],
)
def test_a_bad_edit_names_its_line(tmp_path, file, old, new, cause):
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(GunspotError, match=cause):
        read_choices(tmp_path)
