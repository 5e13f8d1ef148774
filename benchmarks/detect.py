"""A detector's speed at two sizes, and its false boxes on gun-free video and on shrunk photos.

python benchmarks/detect.py FRAMES GUN_FREE_VIDEOS GUN_FREE_PHOTOS [--model M]

GUN_FREE_PHOTOS must hold none that the model was trained or chosen on.
"""

import argparse
import tempfile
from pathlib import Path

from harness import GUNSPOT, hardware, measure
from PIL import Image

import gunspot
from gunspot.media.listing import list_images
from gunspot.metrics.rates import Rate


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
    found = {video.name: model.detect(video, every=0.2) for video in given.videos.iterdir()}
    found["All video"] = [frame for frames in found.values() for frame in frames]
    found["Photos"] = model.detect(photos)
    for side in (128, 64):
        found[f"Photos at {side} pixels"] = model.detect([shrunk(path, side) for path in photos])
    for name, detections in found.items():
        print(f"{name}, with a box: {flagged(detections)}")


if __name__ == "__main__":
    main()
