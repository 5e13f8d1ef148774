import hashlib
import json
import shutil

import numpy as np
import pytest
import typer
from audit_samples import scene
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from typer.testing import CliRunner

from gunspot.base.errors import GunspotError, UsageError
from gunspot.cli.audit import audit as audit_command
from gunspot.curate import appearance, content
from gunspot.curate.audit import audit
from gunspot.dataset.choices import Choice, record_choices

CLEAN = 15
"""A scene that passes for a photo. In some, the random hues look like a filter."""


@pytest.fixture(autouse=True)
def offline_backbone(monkeypatch):
    """Features that need no download: the brightness of a photo's upper and lower half."""

    def features(scans, workers):
        rows = np.zeros((len(scans), 1280), np.float32)
        rows[:, :2] = [scanned.thumbnail.reshape(2, -1).mean(axis=1) / 255 for scanned in scans]
        return rows

    monkeypatch.setattr(content, "backbone_features", features)


def save(root, name, image):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    image.save(root / name, quality=90)
    return root / name


def lit(seed, from_above):
    light = Image.linear_gradient("L").rotate(180 * from_above).convert("RGB")
    return Image.blend(scene(seed), light, 0.5)


def two_classes(root, count=12, names=("handgun", "no_handgun")):
    for number in range(2 * count):
        save(root, f"{names[number % 2]}/{number}.jpg", lit(number, number % 2))
    return root


def found(result, kind):
    return [sorted(p.name for p in f.paths) for f in result.findings if f.kind == kind]


def run(*arguments):
    app = typer.Typer()
    app.command()(audit_command)
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_each_fault_of_a_file_is_named_in_a_folder_without_classes(tmp_path):
    whole = save(tmp_path, "fine.jpg", scene(CLEAN)).read_bytes()
    (tmp_path / "cut.jpg").write_bytes(whole[: len(whole) // 2])
    save(tmp_path, "tiny.png", scene(1).resize((24, 24)))
    save(tmp_path, "blank.png", Image.new("RGB", (200, 200), "grey"))
    save(tmp_path, "soft.jpg", scene(2).filter(ImageFilter.GaussianBlur(4)))
    save(tmp_path, "framed.jpg", ImageOps.expand(scene(3), 24, "teal"))
    save(tmp_path, "dim.jpg", Image.eval(scene(4), lambda level: level // 6))
    speck = Image.new("RGB", (800, 800), "white")
    ImageDraw.Draw(speck).rectangle((400, 400, 410, 405), "black")
    save(tmp_path, "speck.png", speck)
    result = audit(tmp_path)
    expected = {"unreadable": "cut.jpg", "tiny": "tiny.png", "blank": "blank.png"}
    for kind, name in (expected | {"blurry": "soft.jpg", "frame": "framed.jpg"}).items():
        assert found(result, kind) == [[name]]
    assert not found(result, "unlabelled")
    assert set(result.doubt) == set(tmp_path.iterdir())
    assert result.doubt[tmp_path / "fine.jpg"] == 0
    doubts = [finding.doubt for finding in result.findings]
    assert doubts == sorted(doubts, reverse=True)


def test_copies_across_labels_and_splits(tmp_path):
    save(tmp_path, "train/handgun/a.jpg", scene(0).resize((200, 200)))
    save(tmp_path, "test/handgun/a_large.jpg", scene(0))
    original = save(tmp_path, "train/handgun/b.jpg", scene(1))
    save(tmp_path, "train/no_handgun/c.jpg", scene(2))
    shutil.copy(original, tmp_path / "train/no_handgun/b_again.jpg")
    result = audit(tmp_path)
    assert sorted(found(result, "duplicate")) == [
        ["a.jpg", "a_large.jpg"],
        ["b.jpg", "b_again.jpg"],
    ]
    assert found(result, "label_conflict") == [["b.jpg", "b_again.jpg"]]
    (leak,) = (finding for finding in result.findings if finding.kind == "split_leak")
    assert [path.name for path in leak.paths] == ["a_large.jpg", "a.jpg"]


@pytest.mark.parametrize("names", [("handgun", "no_handgun"), ("cats", "dogs")])
def test_a_wrong_label_is_found_until_review_mends_it(tmp_path, names):
    wrong = save(two_classes(tmp_path, names=names), f"{names[0]}/wrong.jpg", lit(99, True))
    (finding,) = (f for f in audit(tmp_path).findings if f.kind == "wrong_label")
    assert finding.paths == (wrong,)
    assert finding.details["suggested"] == names[1]
    digest = hashlib.sha256(wrong.read_bytes()).hexdigest()
    record_choices(tmp_path, {digest: Choice(action="relabel", folder=names[1])})
    assert not found(audit(tmp_path), "wrong_label")
    record_choices(tmp_path, {digest: Choice(action="drop")})
    assert wrong not in audit(tmp_path).doubt


@pytest.mark.parametrize("name", ["handgun", "originals"])
def test_a_shortcut_is_found_whatever_the_classes_are_called(tmp_path, name):
    for number in range(25):
        save(tmp_path, f"{name}/{number}.jpg", scene(number, 96))
        save(tmp_path, f"no_handgun/{number}.jpg", scene(100 + number, 128))
    shortcuts = [f.details for f in audit(tmp_path).findings if f.kind == "shortcut"]
    assert [s["severity"] for s in shortcuts if s["feature"] == "size"] == ["severe"]


def test_one_class_is_audited_and_what_was_skipped_is_said(tmp_path):
    save(tmp_path, "handgun/a.jpg", scene(0))
    save(tmp_path, "stray.jpg", scene(1))
    result = audit(str(tmp_path))
    assert found(result, "unlabelled") == [["stray.jpg"]]
    assert "two classes" in result.skipped[0]


def test_greyscale_is_a_finding_only_where_it_is_the_exception(tmp_path):
    for number in range(2):
        save(tmp_path, f"grey{number}.jpg", scene(number).convert("L"))
    assert not found(audit(tmp_path), "greyscale")
    for number in range(2, 5):
        save(tmp_path, f"{number}.jpg", scene(number))
    assert found(audit(tmp_path), "greyscale") == [["grey0.jpg"], ["grey1.jpg"]]


def test_without_the_backbone_the_other_checks_still_run(tmp_path, monkeypatch):
    def no_network(scans, workers):
        raise GunspotError("could not be downloaded")

    monkeypatch.setattr(content, "backbone_features", no_network)
    save(tmp_path, "a.jpg", ImageOps.expand(scene(0), 30, "red"))
    result = audit(tmp_path)
    assert found(result, "frame") == [["a.jpg"]]
    assert "could not be downloaded" in result.skipped[0]


def test_a_second_run_measures_nothing_and_agrees(tmp_path, monkeypatch):
    save(tmp_path, "a.jpg", ImageOps.expand(scene(7), 30, "red"))
    first = audit(tmp_path)
    monkeypatch.setattr(appearance, "measure", lambda pixels: pytest.fail("measured again"))
    assert audit(tmp_path) == first


def test_wrong_calls_are_explained(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        audit(tmp_path / "missing")
    with pytest.raises(GunspotError, match="no photos"):
        audit(tmp_path)
    save(tmp_path, "handgun/a.jpg", scene(0))
    with pytest.raises(UsageError, match="none of the class folders"):
        audit(tmp_path, positive=["rifles"])


def test_the_command_prints_a_line_of_json_per_finding(tmp_path):
    path = save(tmp_path, "handgun/=SUM(1).jpg", scene(CLEAN))
    copy = shutil.copy(path, path.with_name("<script>.jpg"))
    result = run(tmp_path, "--json")
    (line,) = map(json.loads, result.stdout.splitlines())
    assert (line["kind"], set(line["paths"])) == ("duplicate", {str(path), str(copy)})
    assert result.exit_code == 0


def test_the_summary_keeps_names_as_text_and_unreadable_files_fail_the_command(tmp_path):
    (tmp_path / "a\x1b[2J\n.jpg").write_bytes(b"")
    result = run(tmp_path)
    assert "Unreadable: 1\n  a\\x1b[2J\\n.jpg: Cannot be read: the file is empty." in result.stdout
    assert result.exit_code == 1
