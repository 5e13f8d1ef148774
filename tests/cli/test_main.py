import json
import shutil

import pytest
from samples import run_gunspot

TRAINING_ONLY = [
    "torch",
    "timm",
    "optuna",
    "numba",
    "scipy",
    "sklearn",
    "matplotlib",
    "cv2",
    "onnx",
    "filelock",
    "platformdirs",
    "jinja2",
]


def without(packages):
    return f"import sys; sys.modules.update(dict.fromkeys({packages}))"


BASE_INSTALL = without(TRAINING_ONLY)


def test_help_imports_nothing_slow():
    done = run_gunspot("--help", before=without([*TRAINING_ONLY, "numpy", "PIL", "onnxruntime"]))
    assert done.returncode == 0
    assert all(
        name in done.stdout
        for name in ("tune", "predict", "evaluate", "reproduce", "compare", "data")
    )


def test_predict_needs_no_extra_and_goes_on_past_bad_files(tuned, labelled_photos, tmp_path):
    shutil.copy(labelled_photos / "handgun/000.png", tmp_path / "a é.png")
    (tmp_path / "b.jpg").write_text("no image")
    (tmp_path / "c.txt").write_text("no photo")
    done = run_gunspot("predict", tmp_path, "--model", tuned.folder, "--json", before=BASE_INSTALL)
    good, bad = map(json.loads, done.stdout.splitlines())
    assert (good["path"], good["label"]) == (str(tmp_path / "a é.png"), "handgun")
    assert 0.5 <= good["score"] <= 1
    assert (set(bad), done.returncode) == ({"path", "error"}, 1)


def test_a_file_name_cannot_steer_the_terminal(tuned, labelled_photos, tmp_path):
    shutil.copy(labelled_photos / "handgun/000.png", tmp_path / "\x1b[2J\udcff.png")
    done = run_gunspot("predict", tmp_path, "--model", tuned.model)
    assert (done.returncode, done.stdout.strip()[-17:]) == (0, r"\x1b[2J\udcff.png")


def test_evaluate_needs_no_extra(tuned, labelled_photos):
    done = run_gunspot(
        "evaluate", labelled_photos, "--model", tuned.model, "--json", before=BASE_INSTALL
    )
    result = json.loads(done.stdout)
    assert result["accuracy"] == (result["tp"] + result["tn"]) / 80
    assert {"precision", "recall", "auc", "fp", "fn"} <= set(result)
    assert "flatter" in done.stderr


@pytest.mark.parametrize("call", [["tune", "--demo", "--out", "run"], ["data", "audit", "."]])
def test_a_missing_extra_gives_one_line(call):
    done = run_gunspot(*call, before=BASE_INSTALL)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert line.endswith('pip install ".[train]"')


@pytest.mark.parametrize("call", [["predict"], ["watch"], ["nonsense"], ["tune", "--out", "run"]])
def test_a_wrong_call_exits_with_2(call):
    done = run_gunspot(*call)
    assert (done.returncode, done.stdout) == (2, "")


def test_the_demo_with_real_weights_says_that_it_is_synthetic(tmp_path):
    done = run_gunspot("tune", "--demo", "--out", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["synthetic"]
    assert summary["test"]["accuracy"] > 0.85
    scored = run_gunspot(
        "predict", tmp_path / "demo-photos/handgun/synthetic_0000.jpg", "--model", tmp_path
    )
    assert all(
        "synthetic" in text
        for text in (done.stdout, scored.stderr, (tmp_path / "report.html").read_text())
    )


def test_explain_draws_each_photo_apart_and_needs_no_extra(tuned, labelled_photos, tmp_path):
    photos = [labelled_photos / name / "000.png" for name in ("handgun", "no_handgun")]
    call = ("predict", *photos, "--model", tuned.model, "--explain", "--out", tmp_path, "--json")
    lines = list(map(json.loads, run_gunspot(*call, before=BASE_INSTALL).stdout.splitlines()))
    assert sorted(line["explanation"] for line in lines) == sorted(map(str, tmp_path.iterdir()))
    assert all(0 < value < 1 for line in lines for value in line["focus"])
