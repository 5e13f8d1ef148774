import hashlib
import json
import subprocess
import sys

import pytest
import typer
from filelock import FileLock
from import_samples import BOX, ROW, archive, contents, folder, photo, video
from typer.testing import CliRunner

from gunspot.base.errors import GunspotError, UsageError
from gunspot.cli.data_import import import_
from gunspot.dataset.choices import Choice, record_choices
from gunspot.dataset.importing import import_data
from gunspot.dataset.importing.manifest import read_origins, read_scenes
from gunspot.media.classes import list_labelled, positive_folders

FILES = {"pistol/a.jpg": 1, "pistol/a.txt": f"0 {ROW}", "other/b.jpg": 2}
SET = {"handgun/a.jpg": [BOX], "no_handgun/b.jpg": None}


@pytest.fixture
def source(tmp_path):
    return folder(tmp_path / "source", FILES)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "set"


def snapshot(root):
    files = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(root): path.read_bytes() for path in files}


def digest(seed):
    return hashlib.sha256(photo(seed)).hexdigest()


def test_the_result_is_a_set_for_tune_and_the_source_is_untouched(source, out):
    before = snapshot(source)
    import_data(source, out)
    files, loose = list_labelled(out)
    assert ([file.name for file in files], loose) == (list(SET), [])
    assert positive_folders({file.folder for file in files}) == {"handgun"}
    assert (out / "handgun/a.jpg").read_bytes() == photo(1)
    assert snapshot(source) == before


def test_the_same_import_again_changes_nothing(source, out):
    import_data(source, out)
    before = snapshot(out)
    assert len(import_data(source, out).having("present")) == 2
    assert snapshot(out) == before


def test_a_second_source_adds_and_overwrites_nothing(tmp_path, source, out):
    import_data(source, out)
    files = {"pistol/a.jpg": 3, "pistol/A.png": photo(4, format="PNG"), "pistol/again.jpg": 1}
    import_data(folder(tmp_path / "more", files), out)
    new = {name: boxes for name, boxes in contents(out).items() if name not in SET}
    assert list(new.values()) == [None, None]  # Neither takes over the boxes of a.jpg.
    assert (out / "handgun/a.jpg").read_bytes() == photo(1)
    assert [o.path for o in read_origins(out) if o.name == "handgun/a.jpg"] == [
        "pistol/a.jpg",
        "pistol/again.jpg",
    ]


def test_later_boxes_reach_a_photo_that_had_none(tmp_path, source, out):
    import_data(folder(tmp_path / "plain", {"pistol/a.jpg": 1}), out)
    import_data(source, out)
    assert contents(out) == SET


def test_one_photo_under_both_classes_is_flagged(tmp_path, source, out):
    result = import_data([source, folder(tmp_path / "more", {"other/c.jpg": 1})], out)
    assert "also holds it as handgun/a.jpg" in result.outcomes[-1].reason


def test_renames_and_moves_in_the_set_stand(source, out):
    import_data(source, out)
    (out / "no_handgun/b.jpg").rename(out / "handgun/moved.jpg")
    assert import_data(source, out).added == {}


@pytest.mark.parametrize("renames", [1, 4, 9])
def test_a_killed_import_resumes_to_the_same_set(tmp_path, out, renames):
    files = {f"pistol/{i}.jpg": i for i in range(5)} | {"other/0.jpg": 9}
    source = folder(tmp_path / "source", files | {f"pistol/{i}.txt": f"0 {ROW}" for i in range(5)})
    script = (
        "import itertools, os, sys; from gunspot.dataset.importing import import_data\n"
        "count = itertools.count()\n"
        f"is_due = lambda event: event == 'os.rename' and next(count) >= {renames}\n"
        "sys.addaudithook(lambda event, _: is_due(event) and os._exit(9))\n"
        "import_data(*sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-B", "-c", script, source, out]).returncode == 9
    import_data(source, out)
    import_data(source, tmp_path / "whole")
    assert snapshot(out) == snapshot(tmp_path / "whole")


def test_many_photos_arrive_whole(tmp_path, out):
    import_data(folder(tmp_path / "pistols", {f"{seed}.jpg": seed for seed in range(70)}), out)
    found = {path.name: path.read_bytes() for path in (out / "handgun").iterdir()}
    assert found == {f"{seed}.jpg": photo(seed) for seed in range(70)}


def test_unreadable_photos_are_listed_and_the_rest_done(source, out):
    folder(source, {"other/cut.jpg": photo(5)[:900], "other/empty.jpg": b"", "other/x.png": "hi"})
    result = import_data(source, out)
    assert len(result.having("skipped")) == 3
    assert contents(out) == SET


def test_odd_names_stay_usable(tmp_path, out):
    names = ["=SUM(1).jpg", "<script>.jpg", "a\nb.jpg", "classes.jpg", "x" * 250 + ".jpg", "bare"]
    source = folder(tmp_path / "pistols", {name: seed for seed, name in enumerate(names)})
    import_data(source, out)
    assert {file.path.name for file in list_labelled(out)[0]} == {
        *("=SUM(1).jpg", "<script>.jpg", "a_b.jpg", "bare.jpeg", "x" * 180 + ".jpg"),
        f"classes-{digest(3)[:8]}.jpg",
    }


def test_frames_of_a_video_form_one_scene(tmp_path, out):
    first = video(tmp_path / "first.mp4", range(0, 2500, 100))
    second = video(tmp_path / "second.mkv", range(50, 650, 100))
    with pytest.raises(UsageError, match="--as handgun"):
        import_data(first, out)
    zipped = archive(tmp_path / "clips.zip", {"second.mkv": second.read_bytes(), "bad.mp4": "no"})
    result = import_data([first, zipped], out, as_class="no_handgun", every=1)
    assert [o.seconds for o in read_origins(out)] == [0, 1, 2, 0]
    assert "no_handgun/first_00002.000s.jpg" in contents(out)
    a, b, c, d = read_scenes(out).values()
    assert a == b == c != d
    assert result.having("skipped")[0].reason == "not a video, or a damaged one."
    assert import_data(first, out, as_class="no_handgun").added == {}

    import_data(out, tmp_path / "merged")
    assert read_scenes(tmp_path / "merged") == read_scenes(out)


def test_a_reviewed_source_keeps_its_corrections(source, out):
    relabel = Choice(action="relabel", folder="pistol")
    record_choices(source, {digest(1): Choice(action="drop"), digest(2): relabel})
    import_data(source, out)
    assert contents(out) == {"handgun/b.jpg": None}


def test_the_set_may_lie_in_the_source_but_not_the_reverse(source):
    for _ in range(2):
        assert len(import_data(source, source / "set").outcomes) == 2
    with pytest.raises(UsageError, match="is part of"):
        import_data(source / "pistol", source)


def test_two_imports_cannot_write_at_once(source, out):
    out.mkdir()
    with FileLock(out / ".import.lock"), pytest.raises(GunspotError, match="another import"):
        import_data(source, out)


def test_the_command_shows_how_names_were_read(source, out):
    app = typer.Typer()
    app.command()(import_)
    dry = CliRunner().invoke(app, [str(source), "--out", str(out), "--dry-run"])
    assert (dry.exit_code, out.exists()) == (0, False)
    assert "1 pistol -> handgun 1 other -> no_handgun Would add" in " ".join(dry.stdout.split())

    folder(source, {"other/empty.jpg": b""})
    run = CliRunner().invoke(app, [str(source), "--out", str(out), "--json"])
    lines = [json.loads(line) for line in run.stdout.splitlines()]
    assert run.exit_code == 1
    assert [(line["status"], line.get("name")) for line in lines] == [
        ("added", "no_handgun/b.jpg"),
        ("skipped", None),
        ("added", "handgun/a.jpg"),
    ]
