"""Each command through each interface, on small and large inputs, beside its floor and a peer.

The floor is what no tool with the same networks could avoid: importing the libraries, starting the
engines, decoding each file once, and the job's own calls of the engine, replayed on all cores.
Results add up in the folder, so its 70 minutes can be spent in several sittings.
"""

import argparse
import json
import re
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from api import post_all, serving, timed
from footage import busy
from harness import hardware, measure
from inputs import grown, looped, mosaics

from gunspot.media.listing import list_images
from gunspot.runtime.pyramid import SHORTEST_READ

HERE = Path(__file__).parent
PHOTO_SETS = {
    "40 photos": lambda path: mosaics(given.photos, path, 40, (1024, 768)),
    "1,000 thumbnails": lambda path: mosaics(given.photos, path, 1000, (128, 96)),
    "12 of 48 megapixels": lambda path: mosaics(given.photos, path, 12, (8000, 6000)),
    "50,000 photos": lambda path: grown(given.photos, path, 50_000),
}
VIDEOS = {
    "10 s of 1080p": lambda path: busy(given.video, path, 5, 5),
    "an hour of video": lambda path: looped(given.video, path, 3600),
}
# The command only prints what the function returns, so the longest jobs are not run twice.
LONG = ("50,000 photos", "an hour of video")
FUNCTIONS = {"data audit": "audit", "data import": "import_data"}


def jobs():
    """The command, its input, its options, and the side at which it reads a photo."""
    classifier = {"model": given.model}
    for name in PHOTO_SETS:
        yield "predict", name, classifier, 224
        yield "detect", name, {}, SHORTEST_READ
        yield "evaluate", name, classifier, 224
        yield "data import", name, {"out": "{scratch}/out"}, 1
        yield "data audit", name, {}, 256
        yield "tune", name, {"out": "{scratch}/out", "preset": "quick"}, 224
    for name in VIDEOS:
        yield "detect", name, {"every": 2} if name in LONG else {}, 0
        yield "watch", name, {"site": "{scratch}/site"}, 0
        yield "calibrate", name, {"site": "{scratch}/site"}, 0


def made(name):
    path = given.out / (re.sub(r"\W+", "-", name) + ".mp4" * (name in VIDEOS))
    if not path.exists():
        (PHOTO_SETS | VIDEOS)[name](path.with_stem("partial")).rename(path)
    return path


def cold(command, source, options, side, *, in_python):
    with tempfile.TemporaryDirectory(dir=given.out) as scratch:
        options = json.loads(json.dumps(options).replace("{scratch}", scratch))
        job = {"source": str(source), "side": side, "launched": time.time()}
        if in_python:
            job |= {"function": FUNCTIONS.get(command, command), "options": options}
        else:
            flags = [f"--{name}={value}" for name, value in options.items()]
            job |= {"command": [*command.split(), str(source), *flags]}
        empty = {"GUNSPOT_CACHE": f"{scratch}/cache"}
        done = measure(sys.executable, HERE / "floors_side.py", json.dumps(job), env=empty)
    return json.loads(done.stdout.splitlines()[-1])


@cache
def import_seconds(*libraries):
    code = f"import os, {', '.join(['onnxruntime', 'PIL.Image', *libraries])}; os._exit(0)"
    quiet = {"ORT_DISABLE_TELEMETRY": 1}
    return min(measure(sys.executable, "-c", code, env=quiet).seconds for _ in range(3))


def over_http(route, source, model):
    photos = [path.read_bytes() for path in list_images(source)]
    with serving(model) as port:
        post_all(port, route, photos[:1], 1)
        seconds, answers = timed(post_all, port, route, photos, 8)
    assert {status for status, _ in answers} == {200}
    return seconds


def by_ultralytics(command, source, options):
    side = HERE / "ultralytics_files_side.py"
    with tempfile.TemporaryDirectory() as scratch:
        offline = {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": scratch}
        return measure(given.peer, side, command, source, options.get("every", 0), env=offline)


def run(command, name, options, side):
    source = made(name)
    row = cold(command, source, options, side, in_python=False)
    row["starting"] += import_seconds(*row.pop("libraries"))
    if name not in LONG:
        row["python"] = cold(command, source, options, side, in_python=True)["seconds"]
        if command in ("predict", "detect") and name in PHOTO_SETS:
            row["http"] = over_http(command, source, options.get("model", "packaged"))
        if command in ("predict", "detect") and given.peer:
            row["peer"] = by_ultralytics(command, source, options).seconds
    return row


def line(title, row):
    work = row["decoding"] + row["engine"]
    floor = row["starting"] + work
    # The server has started already.
    ratio = max(row["seconds"] / floor, row.get("python", 0) / floor, row.get("http", 0) / work)
    times = [row.get(key) for key in ("seconds", "python", "http")] + [floor]
    cells = [f"{seconds:.3g}" if seconds else "" for seconds in times]
    peer = f"{row['peer']:.3g}" if "peer" in row else ""
    return f"| {title} | {' | '.join(cells)} | {ratio:.2f} | {peer} | {row['gigabytes']:.2f} |"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("video", type=Path)
parser.add_argument("--model", required=True, help="a classifier")
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--run", default="", help="a regular expression for the rows to measure")
parser.add_argument("--peer", help="a Python with ultralytics")
given = parser.parse_args()

given.out.mkdir(parents=True, exist_ok=True)
stored = given.out / "results.json"
rows = json.loads(stored.read_text()) if stored.exists() else {}
print(hardware())
print("| Command | Input | Command line | Python | HTTP | Floor | Ratio | Ultralytics | GB |")
for command, name, options, side in jobs():
    title = f"`{command}` | {name}"
    if re.search(given.run, f"{command} {name}"):
        rows[title] = run(command, name, options, side)
        stored.write_text(json.dumps(rows))
    if title in rows:
        print(line(title, rows[title]), flush=True)
