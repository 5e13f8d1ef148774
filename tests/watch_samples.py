"""Clips in which a red bar stands for a gun, and gunspot as a process that watches them."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from detector_samples import frame
from rigs import encode, program
from samples import command

MODEL = Path(__file__).parent / "stored/detector-format-2/model.onnx"
GUN = (40, 40, 72, 70)
SIZE = (160, 128)


def clip(path, *parts, rate=10, size=SIZE, **options):
    """Each part is its seconds, and the gun's box or None."""
    images = [
        image for seconds, box in parts for image in [frame(1, box, size)] * round(seconds * rate)
    ]
    return encode(path, images, rate, **options)


def need(name):
    if not program(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")


def config(folder, text):
    (folder / "site.toml").write_text(f"model = '{MODEL}'\n{text}")
    return folder / "site.toml"


class Running:
    def __init__(self, process):
        self.process, self.lines, self.messages = process, [], []
        self.readers = [
            threading.Thread(target=lambda s=stream, kept=kept: [kept.append(x) for x in s])
            for stream, kept in ((process.stdout, self.lines), (process.stderr, self.messages))
        ]
        for reader in self.readers:
            reader.start()

    def changes(self, kind=None):
        return [c for c in map(json.loads, self.lines) if kind in (None, c["type"])]

    def said(self, text):
        return [line for line in self.messages if text in line]


@contextmanager
def running(*arguments, **variables):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(*arguments), env=os.environ | variables, **pipes) as process:
        started = Running(process)
        try:
            yield started
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
                for reader in started.readers:
                    reader.join()
                print("".join(started.messages))
    assert not started.said("Traceback")
