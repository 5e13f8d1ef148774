"""Tiny photos and networks for tests."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from torch import nn

import gunspot

TINY = {"backbone": "test_resnet", "pretrained": False, "size": 32}
"""A real timm network that needs no download."""
TINY_TOML = '[space]\nbackbone = "test_resnet"\npretrained = false\nsize = 32\n'


def picture(handgun, seed, size=(48, 40)):
    """Random blotches with a red patch for a handgun and a blue one for anything else."""
    random = np.random.default_rng([seed, handgun])
    image = Image.fromarray(random.integers(0, 256, (6, 6, 3), dtype=np.uint8)).resize(size)
    x, y = random.integers(0, 20, 2).tolist()
    ImageDraw.Draw(image).rectangle((x, y, x + 24, y + 18), (255, 0, 0) if handgun else (0, 0, 255))
    return image


def write_class(folder, handgun, count, first=0):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        picture(handgun, seed).save(folder / f"{seed:03}.png")


def write_photos(root, count=40, first=0):
    write_class(root / "handgun", True, count, first)
    write_class(root / "no_handgun", False, count, first)
    return root


def small_network(spec):
    module = nn.Sequential(
        nn.Sequential(nn.Conv2d(3, 8, 3, 2), nn.BatchNorm2d(8), nn.ReLU()),
        nn.Sequential(nn.Conv2d(8, 16, 3, 2), nn.BatchNorm2d(16), nn.ReLU()),
        nn.AdaptiveMaxPool2d(1),
        nn.Flatten(),
    )
    return gunspot.Backbone(module, spec.size or 24, (0.5,) * 3, (0.1,) * 3, stages=("0", "1"))


gunspot.register_network("small", small_network)

QUICK = {
    "backbone": "small",
    "optimizer": ["adam", "sgd"],
    "learning_rate": [0.1, 0.01],
    "batch_size": 16,
    "schedule": "constant",
    "weight_decay": 0,
    "epochs": 12,
}


def examples(page, language):
    text = (Path(__file__).parent.parent / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def rows(path):
    with path.open(newline="", encoding="utf-8") as table:
        return list(csv.DictReader(table))


def results(run):
    """All of a run that must not depend on where or how often it was interrupted."""
    trials = [{**row, "seconds": None} for row in rows(run / "trials.csv")]
    return trials, rows(run / "predictions.csv"), (run / "model.onnx").read_bytes()


def command(*arguments, before=""):
    """The command line of a new gunspot process that first runs the code `before`."""
    code = f"{before}\nfrom gunspot.cli.main import main\nmain()"
    return [sys.executable, "-c", code, *map(str, arguments)]


def run_gunspot(*arguments, before=""):
    done = subprocess.run(
        command(*arguments, before=before), capture_output=True, text=True, timeout=600
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done
