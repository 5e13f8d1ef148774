import json
import shutil
import signal
import subprocess
import time
from collections import Counter

import pytest
from filelock import FileLock
from safetensors.torch import load_file
from samples import QUICK, TINY_TOML, command, results, rows, run_gunspot, write_class, write_photos

import gunspot
from gunspot import GunspotError, UsageError

# A shell makes its background jobs ignore it.
HEED_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_holds_what_the_docs_promise(tuned):
    summary = json.loads((tuned.folder / "summary.json").read_text())
    assert summary["test"]["accuracy"] > 0.9
    assert len(summary["data"]["hash"]) == 64
    assert summary["versions"]["gunspot"] == gunspot.__version__
    split = rows(tuned.folder / "split.csv")
    assert list(split[0])[:4] == ["path", "label", "split", "group"]
    assert [sum(row["split"] == name for row in split) for name in ("train", "val", "test")] == [
        56,
        12,
        12,
    ]
    trials = rows(tuned.folder / "trials.csv")
    best = min(trials, key=lambda row: float(row["val_loss"]))
    assert [row for row in trials if row["winner"] == "1"] == [best]
    assert {name.split(".")[0] for name in load_file(tuned.folder / "weights.safetensors")} == {
        "trunk",
        "tail",
    }


def test_test_photos_have_no_say_in_the_model(tmp_path):
    for first, split in enumerate(("train", "val", "test")):
        write_photos(tmp_path / "photos" / split, 8, first=100 * first)
    before = gunspot.tune(tmp_path / "photos", tmp_path / "before", space=QUICK)
    shutil.rmtree(tmp_path / "photos/test")
    write_class(tmp_path / "photos/test/handgun", False, 8, first=200)
    write_class(tmp_path / "photos/test/no_handgun", True, 8, first=200)
    after = gunspot.tune(tmp_path / "photos", tmp_path / "after", space=QUICK)
    assert after.model.read_bytes() == before.model.read_bytes()
    assert after.summary.test.accuracy == pytest.approx(1 - before.summary.test.accuracy)


def test_a_run_is_never_overwritten(tuned, labelled_photos, tmp_path):
    before = snapshot(tuned.folder)
    assert gunspot.tune(labelled_photos, tuned.folder, space=QUICK).summary == tuned.summary
    with pytest.raises(UsageError, match="seeds is 1 there and 2 here"):
        gunspot.tune(labelled_photos, tuned.folder, space=QUICK, seeds=2)
    with pytest.raises(UsageError, match="other photos"):
        gunspot.tune(write_photos(tmp_path, 10), tuned.folder, space=QUICK)
    with pytest.raises(UsageError, match="not empty"):
        gunspot.tune(labelled_photos, tmp_path, space=QUICK)
    with FileLock(tuned.folder / ".gunspot.lock"), pytest.raises(GunspotError, match="in use"):
        gunspot.tune(labelled_photos, tuned.folder, space=QUICK)
    assert snapshot(tuned.folder) == before


@pytest.mark.parametrize("mistake", [{"backbone": "no_such_net"}, {"unfrozen": 9}])
def test_a_mistake_leaves_no_folder_behind(labelled_photos, tmp_path, mistake):
    with pytest.raises(UsageError):
        gunspot.tune(labelled_photos, tmp_path / "run", space=QUICK | mistake)
    assert not (tmp_path / "run").exists()


def test_a_killed_process_resumes_to_the_same_result(labelled_photos, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(f"{TINY_TOML}width = 16\nepochs = 25\n")
    gunspot.tune(labelled_photos, tmp_path / "straight", strategy="grid", config=config)
    call = (
        "tune",
        labelled_photos,
        "--out",
        tmp_path / "run",
        "--strategy",
        "grid",
        "--config",
        config,
    )
    journal = tmp_path / "run/journal.log"
    for lines, stop in ((10, signal.SIGKILL), (50, signal.SIGINT)):
        process = subprocess.Popen(
            command(*call, before=HEED_CTRL_C), stderr=subprocess.PIPE, text=True
        )
        while process.poll() is None and (
            not journal.exists() or journal.read_text().count("\n") < lines
        ):
            time.sleep(0.01)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode != 0
    done = run_gunspot(*call)
    assert "Resuming" in done.stderr
    assert results(tmp_path / "run") == results(tmp_path / "straight")
    assert journal.read_text().count('"until"') == 96


@pytest.mark.parametrize(
    "change",
    [
        {"unfrozen": [0, 1, "all"], "augment": True},
        {"unfrozen": 1, "train_batch_norm": True},
        {
            "backbone": "alexnet_scaled",
            "batch_norm_first": True,
            "width": 16,
            "dropout": 0.1,
            "epochs": 2,
        },
    ],
)
def test_fine_tuned_networks_export_what_was_measured(labelled_photos, tmp_path, change):
    space = QUICK | {"optimizer": "adam", "learning_rate": 0.01} | change
    run = gunspot.tune(labelled_photos, tmp_path, space=space)
    reported = rows(run.folder / "predictions.csv")
    found = gunspot.predict([labelled_photos / row["path"] for row in reported], run)
    assert [p.score for p in found] == pytest.approx(
        [float(row["score"]) for row in reported], abs=5e-3
    )
    assert all(trial.train_loss[-1] < trial.train_loss[0] for trial in run.summary.trials)


def test_many_unbalanced_folders_and_small_guns(tmp_path):
    write_class(tmp_path / "photos/handguns", True, 7)
    write_class(tmp_path / "photos/knives", False, 20)
    write_class(tmp_path / "photos/other/deep", False, 20, first=100)
    for photo in (tmp_path / "photos/handguns").glob("*.png"):
        photo.with_suffix(".txt").write_text("0 0.5 0.5 0.1 0.2\n")
    before = snapshot(tmp_path / "photos")
    summary = gunspot.tune(tmp_path / "photos", tmp_path / "run", space=QUICK).summary
    tested = Counter(r["label"] for r in rows(tmp_path / "run/split.csv") if r["split"] == "test")
    assert set(tested) == {"handguns", "knives", "other"}
    assert {name: rate.total for name, rate in summary.test.errors_by_folder.items()} == tested
    assert summary.small_gun_recall.total == 1
    assert any("unbalanced" in notice.text for notice in summary.notices)
    assert snapshot(tmp_path / "photos") == before


def test_when_every_trial_diverges_there_is_no_model(labelled_photos, tmp_path):
    with pytest.raises(GunspotError, match="Every trial diverged"):
        gunspot.tune(
            labelled_photos, tmp_path, space=QUICK | {"optimizer": "sgd", "learning_rate": 1e38}
        )
    assert not (tmp_path / "model.onnx").exists()


def test_names_that_are_not_utf8_survive_a_whole_run(tmp_path):
    photos = tmp_path / "ph\udcf6tos"
    write_class(photos / "pist\udcf3las", True, 6)
    write_class(photos / "拳 other", False, 6)
    (photos / "拳 other/\udce9.jpg").touch()
    options = {"space": QUICK, "positive": "pist\udcf3las"}
    run = gunspot.tune(photos, tmp_path / "r\udcfcn", **options)
    assert (
        gunspot.tune(photos, run.folder, **options).summary.data.set_aside[0].name
        == "拳 other/\udce9.jpg"
    )
    assert gunspot.evaluate(photos, run).rates["recall"].total == 6


@pytest.mark.parametrize("strategy", ["grid", "paper", "halving", "bayes", "race"])
def test_a_time_limit_ends_with_the_best_model_so_far(labelled_photos, tmp_path, strategy):
    space = {"backbone": "small", "width": 8, "epochs": 10_000}
    run = gunspot.tune(labelled_photos, tmp_path, strategy=strategy, space=space, time_limit=0.01)
    assert max(len(trial.val_loss) for trial in run.summary.trials) < 10_000
    assert any("time limit" in notice.text for notice in run.summary.notices)
    assert gunspot.evaluate(labelled_photos, run).auc > 0.5


def test_a_race_spares_the_losers_most_photos(labelled_photos, tmp_path, monkeypatch):
    monkeypatch.setattr("gunspot.search.strategies._FIRST_HEAT", 10)
    space = QUICK | {"size": [16, 24], "pooling": ["mean", "peak"]}
    summary = gunspot.tune(labelled_photos, tmp_path, strategy="race", space=space).summary
    networks = {(t.photos, t.params["size"], t.params["pooling"]) for t in summary.trials}
    assert Counter(photos for photos, *_ in networks) == {"10": 4, "20": 2, "all": 1}
    assert summary.winning_trial.photos == "all"
