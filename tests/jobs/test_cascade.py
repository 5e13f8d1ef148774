import json
import shutil

import numpy as np
import pytest
from PIL import Image
from samples import picture, results, rows, write_photos

import gunspot
from gunspot.jobs import cascade, presets
from gunspot.runtime.engine import Engine

SMALL = presets.HEAD | {"backbone": "small", "learning_rate": [0.1, 0.01], "weight_decay": 0}


@pytest.fixture(scope="module", autouse=True)
def small_recipe():
    """A screen that sees too little, and two experts that see well."""
    screen, *experts = (
        presets.Space.parse(SMALL | {"read_size": 48, "batch_size": 16} | own)
        for own in (
            {"size": 16, "epochs": 2},
            {"size": 48, "pooling": "peak", "layers": 1, "width": 4},
            {"size": 32},
        )
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(
            presets.RECIPES, "default", presets.Recipe(screen, tuple(experts), 0, 0.5, 999)
        )
        patch.setattr(cascade, "_ALL_ASKED_UP_TO", 0)
        patch.setattr(cascade, "_FEWEST_TRAINED", 0)
        yield


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("cascade"), 100)


@pytest.fixture(scope="module")
def run(photos, tmp_path_factory):
    return gunspot.tune(photos, tmp_path_factory.mktemp("run"))


def test_experts_learn_from_the_unsure_photos_alone(run):
    summary = run.summary
    assert [summary.trials[m.trial].photos for m in summary.members] == ["all", "unsure", "unsure"]
    assert [member.size for member in summary.members] == [16, 48, 32]
    assert summary.asked_share == pytest.approx(0.5, abs=0.05)
    assert summary.test.accuracy > 0.9
    assert "cascade" in run.report.read_text()


def test_a_cascade_is_compared_by_its_test_photos_alone(run):
    comparison = gunspot.compare(run, run)
    assert len(comparison.pairs) == 1 and comparison.strategies == []


def test_the_file_gives_the_reported_scores_photo_by_photo_and_in_a_batch(run, photos):
    reported = rows(run.folder / "predictions.csv")
    expected = pytest.approx([float(row["score"]) for row in reported], abs=2e-3)
    model, paths = gunspot.load(run), [photos / row["path"] for row in reported]
    assert [result.score for result in model.predict(paths)] == expected
    batch = np.stack([model.card.preprocessing.pixels(path) for path in paths])
    assert Engine(model.graph)(batch)[:, 1].tolist() == expected


def test_a_resumed_run_keeps_its_size_on_a_larger_machine(run, photos, tmp_path, monkeypatch):
    shutil.copytree(run.folder, tmp_path / "run")
    for name in ("summary.json", "model.onnx", "journal.log"):
        (tmp_path / "run" / name).unlink()
    shutil.rmtree(tmp_path / "run/checkpoints")
    larger = presets.Recipe(**vars(presets.RECIPES["default"]) | {"photos_per_core": 10**6})
    monkeypatch.setitem(presets.RECIPES, "default", larger)
    gunspot.tune(photos, tmp_path / "run")
    assert results(tmp_path / "run") == results(run.folder)
    gunspot.tune(photos, tmp_path / "new")
    assert json.loads((tmp_path / "new/plan.json").read_text())["sizing"]["share"] == 1


def test_without_time_for_experts_the_screen_stands_alone(photos, tmp_path):
    summary = gunspot.tune(photos, tmp_path, time_limit=0.001).summary
    assert len(summary.members) == 1
    assert any("time limit" in notice.text for notice in summary.notices)


@pytest.mark.parametrize("corner", [(0, 0), (30, 0), (0, 28), (30, 28)])
def test_the_evidence_lies_on_the_object(run, corner):
    image = picture(False, 1000)
    image.paste(Image.new("RGB", image.size, "grey"))
    image.paste((255, 0, 0), (*corner, corner[0] + 18, corner[1] + 12))
    (result,) = gunspot.predict(image, run, explain=True)
    row, column = np.unravel_index(result.evidence.argmax(), result.evidence.shape)
    assert (column >= 16, row >= 16) == (corner[0] > 0, corner[1] > 0)
