import shutil

import numpy as np
import pytest
import torch
from samples import QUICK, rows, run_gunspot, write_photos

import gunspot
from gunspot import UsageError
from gunspot.jobs import export
from gunspot.train.task import Distillation

STUDENT = QUICK | {"size": 16, "optimizer": "adam", "learning_rate": 0.01}


@pytest.fixture
def teacher(tuned, tmp_path):
    return shutil.copytree(tuned.folder, tmp_path / "teacher")


def test_without_small_it_is_the_runs_own_model(tuned, tmp_path):
    assert run_gunspot("export", tuned.folder, "--out", tmp_path / "a.onnx").returncode == 0
    assert (tmp_path / "a.onnx").read_bytes() == tuned.model.read_bytes()


def test_the_student_keeps_the_teachers_split_and_stands_alone(teacher, labelled_photos, tmp_path):
    small = gunspot.export(teacher, tmp_path / "small.onnx", small=True, space=STUDENT)
    assert rows(small.run.folder / "split.csv") == rows(teacher / "split.csv")
    assert gunspot.load(small.path).card.preprocessing.size == 16
    assert gunspot.evaluate(labelled_photos, small.path).accuracy > 0.9
    assert gunspot.compare(teacher, small.run).pairs[0].photos == 12


@pytest.mark.parametrize(("seconds", "kept"), [([2, 1], True), ([1, 1], False)])
def test_int8_is_kept_only_if_it_is_faster(teacher, tmp_path, monkeypatch, seconds, kept):
    monkeypatch.setattr(export, "seconds_per_photo", lambda *_: seconds)
    small = gunspot.export(teacher, tmp_path / "small.onnx", small=True, space=STUDENT)
    assert small.int8 == (b"QuantizeLinear" in gunspot.load(small.path).graph) == kept


def test_int8_is_dropped_if_it_errs_more(teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "seconds_per_photo", lambda *_: [2, 1])
    quantize = export.to_int8
    # Ranges taken from a grey photo clip all that matters.
    monkeypatch.setattr(
        export, "to_int8", lambda path, pixels: quantize(path, [pixels[0] * 0 + 128])
    )
    assert not gunspot.export(teacher, tmp_path / "small.onnx", small=True, space=STUDENT).int8


def test_the_teacher_pulls_the_target():
    labels = np.array([True, False])
    task = Distillation(np.eye(2), labels, np.eye(2), labels, teacher=np.array([0.5, 0.9]))
    targets = task.batch(torch.arange(2), 0, None)[1]
    assert targets[:, 1].tolist() == pytest.approx([0.75, 0.375])
    best = torch.stack([torch.zeros(2), targets[:, 1].logit()])[None].requires_grad_()
    task.loss(best, targets).backward()
    assert best.grad.abs().max() < 1e-6


def test_refusals(teacher, tmp_path):
    with pytest.raises(UsageError, match="own model"):
        gunspot.export(teacher, teacher / "model.onnx", small=True)
    with pytest.raises(UsageError, match=r"end in \.onnx"):
        gunspot.export(teacher, tmp_path / "photo.jpg")
    with pytest.raises(UsageError, match="no longer holds the photos"):
        gunspot.export(
            teacher, tmp_path / "a.onnx", small=True, photos=write_photos(tmp_path / "p", 9)
        )
