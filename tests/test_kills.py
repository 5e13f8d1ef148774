"""Each job that writes is killed at seeded moments, and then the same call must finish it.

KILLS=1000 in the environment tries every moment.
"""

import os
import random
import shutil

import pytest
from detector_samples import TINY_DETECTOR
from import_samples import ROW, contents, folder, video
from killing import changes
from samples import QUICK, results

import gunspot
from gunspot.dataset.importing.manifest import read_origins

KILLS = int(os.environ.get("KILLS", 3))


@pytest.fixture
def survives(tmp_path):
    def check(job, arguments, outcome, prepare=lambda out: None, **options):
        out = tmp_path / "out"
        prepare(out)
        count = changes(out, job, *arguments(out), **options)
        whole = outcome(out)
        for moment in random.Random(job).sample(range(1, count + 1), min(KILLS, count)):
            shutil.rmtree(out)
            prepare(out)
            changes(out, job, *arguments(out), killed_at=moment, **options)
            getattr(gunspot, job)(*arguments(out), **options)
            assert outcome(out) == whole, f"killed at change {moment} of {count}"
            assert not list(out.rglob("*.partial"))

    return check


def test_import(survives, tmp_path):
    files = {f"{n}.jpg": n for n in range(4)} | {f"{n}.txt": f"0 {ROW}" * (n % 2) for n in range(4)}
    sources = [folder(tmp_path / "yolo", files | {"classes.txt": "pistol"}), tmp_path / "no_gun"]
    video(sources[1] / "a.mp4", [0, 1000, 2000])
    survives(
        "import_data",
        lambda out: (sources, out),
        lambda out: (contents(out), sorted(map(repr, read_origins(out)))),
    )


def test_tune(survives, labelled_photos):
    survives("tune", lambda out: (labelled_photos, out), results, space=QUICK)


def test_adapting_a_detector(survives, frames, detector):
    space = TINY_DETECTOR | {"scenes": 16, "epochs": 2}
    options = {"task": "detect", "start_from": detector.model, "space": space}
    survives("tune", lambda out: (frames, out), results, **options)


def test_export(survives, tuned):
    survives(
        "export",
        lambda out: (out, out / "small.onnx"),
        lambda out: (results(out), results(out / "small"), (out / "small.onnx").exists()),
        lambda out: shutil.copytree(tuned.folder, out),
        small=True,
        space=QUICK | {"optimizer": "adam", "epochs": 2},
    )


def test_reproduce(survives, labelled_photos):
    space = QUICK | {"width": 8, "epochs": 2, "optimizer": ["nadam", "sgd"]}
    survives(
        "reproduce",
        lambda out: (labelled_photos, out),
        lambda out: (results(out), sorted(path.name for path in out.iterdir())),
        network="inception",
        space=space,
    )
