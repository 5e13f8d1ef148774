"""The comparison that the paper asks for: gunspot, R-CNN, Fast R-CNN, Faster R-CNN, YOLO, OWL-ViT.

All but OWL-ViT, which is not trained, start from the same pretrained MobileNetV3 and get the same
training photos and minutes. All are scored on the same test images, one image after another from
its file. Each entrant adds its result to a folder, so the hours can be spent in several sittings.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from harness import hardware, measure
from matplotlib.figure import Figure

from gunspot.dataset.boxed import load_boxed
from gunspot.media.images import read_image
from gunspot.metrics.detection import evaluate_boxes
from gunspot.report.drawing import BLUE, GREY, as_svg

ENTRANTS = {
    "gunspot": "gunspot",
    "packaged": "gunspot, packaged",
    "rcnn": "R-CNN",
    "fast_rcnn": "Fast R-CNN",
    "faster_rcnn": "Faster R-CNN",
    "yolo": "YOLO11n",
    "owlvit": "OWL-ViT, untrained",
}
OWN = ("gunspot", "packaged")


def in_pixels(photo):
    size = read_image(photo.path).size
    return {"path": str(photo.path.absolute()), "boxes": [box.scaled(*size) for box in photo.boxes]}


def write_job(path):
    photos = sorted(load_boxed(arguments.photos).photos, key=lambda photo: photo.digest)
    job = {s: [p for p in photos if p.split == s] for s in ("train", "val", "test")}
    job["test"] = [p for p in job["test"] if p.source == arguments.photos[-1].resolve().name]
    job["test"] = job["test"][: arguments.images]
    job = {split: [in_pixels(photo) for photo in own] for split, own in job.items()}
    roots = [str(root.absolute()) for root in arguments.photos]
    path.write_text(json.dumps(job | {"roots": roots, "seconds": 60 * arguments.minutes}))


@as_svg
def plot(results):
    figure = Figure((7.5, 4))
    axes = figure.subplots()
    for name, result in results.items():
        colour, rate = BLUE if name in OWN else GREY, result["rate"]
        ends = [100 * end for end in result["interval"]]
        axes.plot([rate, rate], ends, color=colour, linewidth=1)
        axes.plot(rate, 100 * result["ap50"], "o", color=colour)
        # Neighbours are labelled at opposite ends.
        above = sum(other["rate"] < rate for other in results.values()) % 2
        place, offset = (rate, ends[above]), (0, 5 if above else -13)
        axes.annotate(ENTRANTS[name], place, offset, textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Images a second", ylabel="AP50 and its interval", ylim=(50, 100))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(x=0.12)
    return figure


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path, nargs="+", help="the last one gives the test images")
parser.add_argument("--run", nargs="*", choices=ENTRANTS, default=[])
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--peer", help="a Python with ultralytics, transformers and opencv-contrib")
parser.add_argument("--minutes", type=float, default=20)
parser.add_argument("--images", type=int, default=200)
arguments = parser.parse_args()

arguments.out.mkdir(parents=True, exist_ok=True)
job_file, stored = arguments.out / "job.json", arguments.out / "results.json"
if not job_file.exists():
    write_job(job_file)
truth = [np.reshape(image["boxes"], (-1, 4)) for image in json.loads(job_file.read_text())["test"]]
results = json.loads(stored.read_text()) if stored.exists() else {}
for name in arguments.run:
    python = sys.executable if name in OWN else arguments.peer
    environment = {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": arguments.out.absolute()}
    done = measure(
        python, Path(__file__).with_name("detector_peers"), name, job_file, env=environment
    )
    side = json.loads(done.stdout.splitlines()[-1])
    result = evaluate_boxes(truth, [np.reshape(own, (-1, 5)) for own in side.pop("found")], 0.5)
    results[name] = side | {"ap50": result.ap50, "interval": result.ap50_interval}
    results[name] |= {"gigabytes": done.peak_gigabytes, "hardware": hardware()}
    stored.write_text(json.dumps(results))
for name, result in results.items():
    print(
        f"{ENTRANTS[name]}: AP50 {100 * result['ap50']:.1f}",
        "({:.1f} to {:.1f}),".format(*(100 * end for end in result["interval"])),
        f"{result['rate']:.2f} a second, trained for {result['trained'] / 60:.1f} min,",
        f"{result['gigabytes']:.2f} GB; {result['hardware']}",
    )
fair = {name: result for name, result in results.items() if name != "packaged"}
(arguments.out / "detectors.svg").write_text(plot(fair))
