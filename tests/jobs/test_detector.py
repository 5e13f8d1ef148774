import shutil
from collections import defaultdict

import numpy as np
import pytest
import torch
from copy_pictures import landscape
from detector_samples import TINY_DETECTOR, frame, write_frames
from safetensors.torch import load_file
from samples import QUICK, results, rows, run_gunspot

import gunspot
from gunspot import GunspotError, UsageError
from gunspot.dataset.boxed import load_boxed
from gunspot.media.boxes import Box, write_boxes
from gunspot.models.dense import Detector, detector_tail
from gunspot.models.detector_file import detector_graph, load_detector
from gunspot.models.spec import HeadShape, NetworkSpec

BRIEF = TINY_DETECTOR | {"scenes": 16, "epochs": 1}


def tune(photos, out, space=BRIEF, **options):
    return gunspot.tune(photos, out, task="detect", space=space, **options)


def test_it_learns_from_frames_and_keeps_each_sequence_in_one_split(detector):
    (result,) = detector.summary.test_boxes.values()
    assert result.ap50 > 0.7
    splits = defaultdict(set)
    for row in rows(detector.folder / "split.csv"):
        splits[row["path"].partition("/")[0]].add(row["split"])
    assert sorted(map(len, splits.values())) == [1] * 7
    assert set.union(*splits.values()) == {"train", "val", "test"}


def test_evaluate_agrees_with_the_run(detector, frames, tmp_path):
    (tested,) = {
        row["path"].partition("/")[0]
        for row in rows(detector.folder / "split.csv")
        if row["split"] == "test"
    }
    measured = gunspot.evaluate(frames / tested, detector)
    assert measured.boxes.ap50 == pytest.approx(detector.summary.test_boxes["frames"].ap50)
    assert (measured.tp, measured.fp) == (detector.summary.test.tp, detector.summary.test.fp)


def test_photos_without_a_gun_get_no_figures_of_recall(detector, labelled_photos, tmp_path):
    (tmp_path / "no_handgun").symlink_to(labelled_photos / "no_handgun")
    boxes = run_gunspot("evaluate", tmp_path, "--model", detector.model).stdout.split("Results")[0]
    assert "no gun that get a box" in boxes and "undefined" not in boxes


def test_the_report_shows_boxes(detector, page):
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto(detector.report.as_uri())
    assert page.get_by_alt_text("Recall against false").evaluate("image => image.naturalWidth") > 0
    assert page.locator(".gallery img").count() >= 4
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_going_on_from_a_detector_keeps_its_weights_and_its_split(detector, frames, tmp_path):
    more = write_frames(tmp_path / "more", 3, first=100)
    still = BRIEF | {"learning_rate": 1e-9}
    run = tune([more, frames], tmp_path / "run", still, start_from=detector, teacher=detector)
    before, after = (
        {row["sha256"]: row["split"] for row in rows(r.folder / "split.csv")}
        for r in (detector, run)
    )
    assert before.items() < after.items()
    assert set(run.summary.test_boxes) == {"frames", "more"}
    old, new = (load_file(r.folder / "weights.safetensors") for r in (detector, run))
    torch.testing.assert_close(
        new["tail.heads.out.weight"], old["tail.heads.out.weight"], rtol=1e-3, atol=1e-4
    )
    with pytest.raises(UsageError, match="--from fixes width at 16"):
        tune(frames, tmp_path / "wide", BRIEF | {"width": 32}, start_from=detector)


def test_starting_from_a_classifier_takes_its_trained_backbone(labelled_photos, frames, tmp_path):
    space = QUICK | {"backbone": "tiny_pyramid", "unfrozen": 2, "optimizer": "adam", "epochs": 2}
    gunspot.tune(labelled_photos, tmp_path / "a", space=space)
    tune(frames, tmp_path / "b", BRIEF | {"learning_rate": 1e-9}, start_from=tmp_path / "a")
    old, new = (load_file(tmp_path / name / "weights.safetensors") for name in "ab")
    torch.testing.assert_close(
        new["tail.stages.1.network.3.0.weight"],
        old["tail.stages.network.3.0.weight"],
        rtol=1e-3,
        atol=1e-4,
    )


def test_a_stopped_run_resumes_to_the_same_result(frames, tmp_path, monkeypatch):
    space = BRIEF | {"epochs": 2}
    tune(frames, tmp_path / "straight", space)
    monkeypatch.setattr("gunspot.search.runner.SECONDS_BETWEEN_CHECKPOINTS", 0)
    tune(frames, tmp_path / "in parts", space)
    assert results(tmp_path / "in parts") == results(tmp_path / "straight")


def test_the_whole_photo_counts_where_no_box_tells(tmp_path):
    for number in range(80):
        path = tmp_path / "photos" / ("handgun", "no_handgun")[number % 2] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        image = landscape(number, (160, 128))
        if number % 2 == 0:
            image.paste("red", (0, 64, 160, 128))
            write_boxes(path, [Box(0.1, 0.1, 0.2, 0.2)])
        image.save(path)
    run = tune(tmp_path / "photos", tmp_path / "run", BRIEF | {"learning_rate": 1e-9})
    assert run.summary.test.fn + run.summary.test.fp == 0
    model, tested = gunspot.load(run), rows(run.folder / "predictions.csv")
    assert model.card.whole_photo
    scores = [p.score for p in model.predict(tmp_path / "photos" / row["path"] for row in tested)]
    assert scores == pytest.approx([float(row["score"]) for row in tested], abs=1e-3)
    assert gunspot.evaluate(tmp_path / "photos", model).rates["accuracy"].value > 0.95


def test_changed_boxes_are_other_data(detector, frames, tmp_path):
    for source in (frames, detector.folder):
        shutil.copytree(source, tmp_path / source.name)
    (tmp_path / "frames/take 0/frame_0.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    with pytest.raises(UsageError, match="other photos"):
        tune(tmp_path / "frames", tmp_path / detector.folder.name, TINY_DETECTOR)


def test_with_no_boxes_it_says_so_and_gives_coarse_ones(labelled_photos, tmp_path):
    space = {"backbone": "small", "learning_rate": 0.03, "weight_decay": 0}
    run = tune(labelled_photos, tmp_path, space)
    assert "No photo has a box" in run.summary.notices[0].text
    (found,), (none,) = (
        gunspot.detect(labelled_photos / name / "000.png", run)
        for name in ("handgun", "no_handgun")
    )
    assert (len(found.boxes), none.boxes) == (1, ())


def test_label_files_with_several_classes_are_refused(tmp_path):
    write_frames(tmp_path / "frames")
    (tmp_path / "frames/take 3/frame_1.txt").write_text("1 0.5 0.5 0.2 0.2\n")
    with pytest.raises(GunspotError, match=r"frame_1\.txt.*class 1"):
        tune(tmp_path / "frames", tmp_path / "run")


def test_a_transformer_cannot_carry_a_detector(frames, tmp_path):
    with pytest.raises(UsageError, match="cannot carry a detector"):
        tune(frames, tmp_path / "run", BRIEF | {"backbone": "test_vit", "pretrained": False})


def test_the_file_gives_its_weights_back_and_sees_a_scene_as_training_did(tmp_path):
    spec, shape = NetworkSpec(backbone="test_efficientnet", pretrained=False), HeadShape(width=8)
    pixels = np.array(frame(0, (9, 9, 40, 30), (128, 128)))[None]
    tail = detector_tail(spec, shape, 3)
    tail.train()(torch.tensor(pixels))  # Moves batch norm off its start.
    expected = Detector(tail)(torch.tensor(pixels))
    graph, _ = detector_graph(tail, spec.backbone, shape, pixels)
    assert "AveragePool" in {node.op_type for node in graph.graph.node}
    for again in (tail, load_detector(graph.SerializeToString(), tmp_path / "model.onnx")):
        torch.testing.assert_close(
            Detector(again)(torch.tensor(pixels)), expected, rtol=0, atol=0.01
        )


def test_a_time_limit_shortens_the_schedule_and_does_not_cut_it_off(frames, tmp_path):
    summary = tune(frames, tmp_path, TINY_DETECTOR | {"epochs": 10_000}, time_limit=0.01).summary
    assert (summary.winner["epochs"], summary.winner["scenes"]) == (3, 8)
    assert any("time limit" in notice.text for notice in summary.notices)


def test_adapting_replays_old_photos_and_keeps_the_old_model(detector, tmp_path):
    for number in range(6):
        (tmp_path / f"site/alarms-{number}").mkdir(parents=True)
        frame(500 + number).save(tmp_path / f"site/alarms-{number}/a.png")
        (tmp_path / f"site/alarms-{number}/a.txt").touch()
    space = TINY_DETECTOR | {"epochs": 1, "learning_rate": 0.002}
    run = tune(tmp_path / "site", tmp_path / "run", space, start_from=detector)
    adaptation = run.summary.adaptation
    assert adaptation.accepted and set(adaptation.after) == {"site", "frames"}
    assert adaptation.after["frames"].found >= adaptation.before["frames"].found > 0
    previous = (run.folder / "previous.onnx").read_bytes()
    assert previous == detector.model.read_bytes() != run.model.read_bytes()
    alone = shutil.copy(detector.model, tmp_path)
    with pytest.raises(GunspotError, match="from false alarms alone"):
        tune(tmp_path / "site", tmp_path / "other", start_from=alone)


def test_a_model_that_finds_fewer_guns_is_refused(detector, frames, tmp_path):
    start = shutil.copy(detector.model, tmp_path)
    ruinous = BRIEF | {"learning_rate": 2.0}
    run = tune(frames, tmp_path / "run", ruinous, start_from=start)
    assert not run.summary.adaptation.accepted and "refused" in run.summary.notices[0].text
    assert run.model.read_bytes() == detector.model.read_bytes()
    assert run.summary.test_boxes == detector.summary.test_boxes
    shutil.copy(run.folder / "refused.onnx", start)
    with pytest.raises(UsageError, match="has changed since"):
        tune(frames, tmp_path / "run", ruinous, start_from=start)


def test_the_sequences_of_a_fixed_camera_can_be_split(tmp_path):
    for number in range(8):
        path = tmp_path / f"walk-{number // 2}/{number}.png"
        path.parent.mkdir(exist_ok=True)
        image = landscape(1, (640, 480))
        image.paste("red", (50 * number, 100, 50 * number + 12, 112))
        image.save(path)
        path.with_suffix(".txt").write_text("0 0.5 0.5 0.1 0.1")
    assert len({photo.group for photo in load_boxed([tmp_path]).photos}) == 4
