"""A detector's speed, its recall by a gun's length, and its false boxes where there is no gun.

python benchmarks/detect.py FRAMES GUN_FREE_VIDEOS GUN_FREE_PHOTOS [--model M]

GUN_FREE_PHOTOS must hold none that the model was trained or chosen on.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from harness import GUNSPOT, hardware, measure
from PIL import Image

import gunspot
from gunspot.media.boxes import read_boxes
from gunspot.media.listing import list_images
from gunspot.metrics.detection import overlaps
from gunspot.metrics.rates import Rate

LENGTHS = (20, 30, 40, np.inf)


def flagged(detections):
    return Rate(sum(bool(found.boxes) for found in detections), len(detections))


def shrunk(path, side):
    """Alone on grey, as small as a person far from a camera."""
    canvas = Image.new("RGB", (256, 256), "grey")
    canvas.paste(Image.open(path).resize((side, side), Image.Resampling.LANCZOS), (64, 64))
    return canvas


def speed(frames, size, count, model):
    with tempfile.TemporaryDirectory() as work:
        for number, path in enumerate(frames[:count]):
            Image.open(path).resize(size).save(f"{work}/{number}.jpg", quality=90)
        done = measure(GUNSPOT, "detect", work, "--json", "--model", model)
    count = len(done.stdout.splitlines())
    print(f"{size[0]} x {size[1]}: {count / done.seconds:.1f} frames a second ({count}; {done})")


def recall_by_length(model, frames):
    found = defaultdict(list)
    for path, result in zip(frames, model.detect(frames), strict=True):
        for row in read_boxes(path):
            box = np.array([row.box.scaled(result.width, result.height)])
            shorter_than = next(n for n in LENGTHS if (box[0, 2:] - box[0, :2]).max() < n)
            found[shorter_than].append(overlaps(box, result.array)[0].max(initial=0) >= 0.5)
    for length, hits in sorted(found.items()):
        print(f"Guns up to {length} pixels long, found: {Rate(int(sum(hits)), len(hits))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("frames", "videos", "photos"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", default="packaged")
    given = parser.parse_args()
    print(hardware())
    for size, count in (((512, 512), 400), ((1920, 1080), 40)):
        speed(list_images(given.frames), size, count, given.model)
    model, photos = gunspot.load(given.model), list_images(given.photos)
    recall_by_length(model, list_images(given.frames))
    found = {video.name: model.detect(video, every=0.2) for video in given.videos.iterdir()}
    found["All video"] = [frame for frames in found.values() for frame in frames]
    found["Photos"] = model.detect(photos)
    for side in (128, 64):
        found[f"Photos at {side} pixels"] = model.detect([shrunk(path, side) for path in photos])
    for name, detections in found.items():
        print(f"{name}, with a box: {flagged(detections)}")


if __name__ == "__main__":
    main()
