import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from PIL import Image
from samples import rows, write_class, write_photos

import gunspot
from gunspot import GunspotError, UsageError


def test_the_file_alone_gives_the_scores_of_the_report(tuned, labelled_photos, tmp_path):
    model = gunspot.load(shutil.copy(tuned.model, tmp_path / "elsewhere.onnx"))
    reported = rows(tuned.folder / "predictions.csv")
    found = model.predict([labelled_photos / row["path"] for row in reported])
    assert [p.score for p in found] == pytest.approx(
        [float(row["score"]) for row in reported], abs=1e-5
    )
    assert [p.label for p in found] == [row["predicted"] for row in reported]


def test_every_kind_of_source_gives_the_same(tuned, labelled_photos):
    path, model = labelled_photos / "handgun/000.png", gunspot.load(tuned)
    pixels = np.asarray(Image.open(path))
    sources = [path, str(path), path.read_bytes(), Image.open(path), pixels, np.stack([pixels] * 2)]
    scores = [prediction.score for prediction in model.predict(sources)]
    assert scores == pytest.approx([model.predict(pixels)[0].score] * 7)


def test_an_unreadable_image_does_not_stop_the_rest(tuned, labelled_photos, tmp_path):
    missing, good = gunspot.predict(
        [tmp_path / "gone.jpg", labelled_photos / "handgun/000.png"], tuned
    )
    assert (missing.score, missing.error) == (None, "No such file or directory")
    assert good.label == "handgun"
    (tmp_path / "a.mp4").write_text("a video")
    assert gunspot.predict(tmp_path / "a.mp4", tuned)[0].error.endswith("use `detect`")


def test_bad_models_are_explained(tuned, tmp_path):
    with pytest.raises(GunspotError, match=r"holds no model\.onnx"):
        gunspot.load(tmp_path)
    with pytest.raises(UsageError, match="does not exist"):
        gunspot.load(tmp_path / "gone")
    path = tmp_path / "model.onnx"
    path.write_bytes(tuned.model.read_bytes()[:999])
    with pytest.raises(GunspotError, match="damaged"):
        gunspot.load(path)
    graph = onnx.load(tuned.model)
    newer = json.loads(graph.metadata_props[0].value) | {"format": 99}
    for metadata, message in (
        ({}, "not a model that gunspot made"),
        ({"gunspot": json.dumps(newer)}, "newer"),
    ):
        onnx.helper.set_model_props(graph, metadata)
        onnx.save(graph, path)
        with pytest.raises(GunspotError, match=message):
            gunspot.load(path)


def test_evaluate_matches_classes_by_name_and_not_by_order(tuned, tmp_path):
    write_class(tmp_path / "a knife", False, 4, first=100)
    write_class(tmp_path / "b other", False, 3, first=200)
    write_class(tmp_path / "Pistols", True, 5, first=100)
    result = gunspot.evaluate(tmp_path, tuned)
    assert (result.tp + result.fn, result.tn + result.fp, result.seen_in_tuning) == (5, 7, 0)
    assert result.auc > 0.9
    assert {name: rate.total for name, rate in result.errors_by_folder.items()} == {
        "a knife": 4,
        "b other": 3,
        "Pistols": 5,
    }


def test_evaluate_takes_a_lone_negative_class_but_asks_about_an_unknown_one(tuned, tmp_path):
    write_class(tmp_path / "knives", False, 3, first=100)
    assert gunspot.evaluate(tmp_path, tuned).recall is None
    (tmp_path / "knives").rename(tmp_path / "pistolas")
    with pytest.raises(UsageError, match="--positive"):
        gunspot.evaluate(tmp_path, tuned)
    assert gunspot.evaluate(tmp_path, tuned, positive="pistolas").false_alarm_rate is None


def test_evaluate_keeps_to_a_test_folder_and_counts_photos_seen_in_tuning(
    tuned, labelled_photos, tmp_path
):
    write_photos(tmp_path / "train", 4, first=100)
    write_photos(tmp_path / "test", 2, first=200)
    assert gunspot.evaluate(tmp_path, tuned).rates["accuracy"].total == 4
    assert gunspot.evaluate(labelled_photos, tuned).seen_in_tuning == 68


def test_onnx_runtime_is_told_not_to_report_home():
    environment = {name: value for name, value in os.environ.items() if "ORT_" not in name}
    code = "import os, gunspot; print(os.getenv('ORT_DISABLE_TELEMETRY'))"
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).split() == [b"1"]
