"""Good files with a few seeded changes are read, or explained. No other error may come of them.

FUZZ=5000 in the environment tries that many of each.
"""

import os
import random
import re
import shutil
from contextlib import suppress

import pytest
from import_samples import ROW, coco, contents, folder, photo, voc
from samples import QUICK, examples

import gunspot
from gunspot import GunspotError
from gunspot.dataset.choices import CHOICES, read_choices
from gunspot.jobs.presets import tune_space
from gunspot.jobs.searching import check_search
from gunspot.jobs.settings import TuneSettings, gather
from gunspot.watching.config import read_config
from gunspot.watching.delivery.mqtt import Broker
from gunspot.watching.delivery.webhook import Webhook
from gunspot.watching.sources import gather_sources

TRIES = int(os.environ.get("FUZZ", 150))
TOKEN = re.compile(rb'"[^"\n]*"|\[[^][]*]|\{[^{}]*}|[\w.-]+|.', re.DOTALL)
ODD = [
    *b"0 -1 1 0.5 1e308 1e999 nan inf NaN null true [] [[]] [1] {}".split(),
    *b'"" "a" ".." "~x/" "\\u0000" 0.0000001'.split(),
    *b'"\\ud800" 1979-05-27 1,5 & < " , ; : # = ["a",1] {"a":1} {a=1} - *a \xff \0'.split(),
    *(b"", b" ", b"\n", b"\r", b"\t", b"9" * 30, b"9" * 5000, b"[" * 2000, "\u00b2\u0663".encode()),
]
TABLE = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
LABELS = {
    "a.txt": f"0 {ROW}\n1 0.1 0.1 0.4 0.1 0.3 0.5\n",
    "data.yaml": "names:\n  0: pistol\n  1: knife\n",
    "a.xml": voc("pistol", "knife"),
    "labels.json": coco({"a.jpg": ["pistol", "knife"], "b.jpg": []}),
    "boxes.csv": f"{TABLE}a.jpg,80,40,pistol,21,11,60,20\nb.jpg,80,40,knife,1,1,9,9\n",
    "_classes.csv": "filename, pistol, knife\na.jpg, 1, 0\nb.jpg, 0, 1\n",
}


def mutants(content, count=TRIES):
    chance = random.Random(0)
    for _ in range(count):
        tokens = TOKEN.findall(content)
        if chance.random() < 0.7:  # Into brackets and braces too.
            tokens = re.findall(rb'"[^"\n]*"|[\w.-]+|.', content, re.DOTALL)
        for _ in range(chance.choice((1, 1, 2, 4))):
            weights = [1 if len(token) == 1 and not token.isalnum() else 8 for token in tokens]
            (place,) = chance.choices(range(len(tokens)), weights)
            tokens[place] = chance.choice(ODD if chance.random() < 0.8 else tokens)
        yield b"".join(tokens)


def outcomes(path, content, read, count=TRIES):
    """How many mutants were read, and how many explained."""
    explained = 0
    for mutant in mutants(content, count):
        path.write_bytes(mutant)
        try:
            read()
        except GunspotError:
            explained += 1
        except Exception as error:
            error.add_note(repr(re.sub(rb"(.)\1{40,}", rb"\1...", mutant)[:3000]))
            raise
    return count - explained, explained


@pytest.mark.parametrize("name", LABELS)
def test_labels(tmp_path, name):
    yolo = {own: LABELS[own] for own in ("a.txt", "data.yaml")}
    files = {"a.jpg": photo(1), "b.jpg": photo(2)} | (yolo if name in yolo else {})
    source, out = folder(tmp_path / "source", files), tmp_path / "out"

    def read():
        with suppress(FileNotFoundError):
            shutil.rmtree(out)
        gunspot.import_data(source, out, as_class="no_handgun")
        try:
            stored = contents(out)
        except GunspotError as error:
            raise AssertionError("It wrote boxes that it cannot read.") from error
        assert all(
            0 <= x1 <= x2 <= 1 and 0 <= y1 <= y2 <= 1
            for boxes in stored.values()
            for x1, y1, x2, y2 in boxes or ()
        )

    assert outcomes(source / name, LABELS[name].encode(), read)[0]


def test_a_search_space(tmp_path):
    def read():
        settings = gather(TuneSettings, tmp_path / "a.toml", {})
        space = tune_space(settings)
        check_search(space, settings)
        assert all(map(space.trial, space.sample(2, 0)))

    assert all(outcomes(tmp_path / "a.toml", examples("tuning.md", "toml")[0].encode(), read))


def test_a_site(tmp_path, monkeypatch):
    def read():
        config = read_config(tmp_path / "a.toml")
        gather_sources([], config)
        list(map(Webhook, config.webhooks))
        if config.mqtt:
            Broker(config.mqtt, config.path(config.mqtt.ca_file), list(config.cameras))

    for name in ("CAMERA_PASSWORD", "MQTT_PASSWORD", "HOOK"):
        monkeypatch.setenv(name, "x")
    text = 'site = "here"\nmodel = "a.onnx"\n' + examples("watching.md", "toml")[0]
    assert all(outcomes(tmp_path / "a.toml", text.encode(), read))


def test_choices(tmp_path):
    line = f'{{"digest": "{"0" * 64}", "action": "relabel", "folder": "a"}}\n'
    text = '{"format": "gunspot-choices", "version": 1}\n' + 2 * line
    assert all(outcomes(tmp_path / CHOICES.name, text.encode(), lambda: read_choices(tmp_path)))


@pytest.mark.parametrize("name", ["plan.json", "journal.log", "summary.json"])
def test_a_runs_files(tuned, labelled_photos, tmp_path, name):
    def read():
        run = shutil.copytree(tuned.folder, tmp_path / "run", dirs_exist_ok=True)
        shutil.copy(tmp_path / name, run)
        if name == "summary.json":
            return gunspot.compare(run, tuned)
        (run / "summary.json").unlink()
        return gunspot.tune(labelled_photos, run, space=QUICK)

    content = (tuned.folder / name).read_bytes()
    assert outcomes(tmp_path / name, content, read, max(TRIES // 20, 8))[1]
