"""Photos a second from JPEG files: gunspot's `predict` beside fastai's and Ultralytics'.

Each side is a process that loads its model, warms up, and then has its call timed. Weights do not
change a network's speed, so the peers' are random.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from harness import GUNSPOT, hardware, measure
from inputs import mosaics

from gunspot.media.listing import list_images

SIDE = Path(__file__).with_name("predict_sides.py")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("--model", required=True)
parser.add_argument("--peer", required=True, help="a Python with fastai, timm and ultralytics")
arguments = parser.parse_args()

print(hardware())
paths = list_images(arguments.photos)
whole = measure(GUNSPOT, "predict", arguments.photos, "--model", arguments.model)
print(f"gunspot predict, the whole process: {len(paths) / whole.seconds:.0f} a second; {whole}")
with tempfile.TemporaryDirectory() as scratch:
    small, large = Path(scratch, "small"), Path(scratch, "large")
    small.mkdir()
    for number, path in enumerate(paths[:: max(1, len(paths) // 500)]):
        (small / f"{number}.jpg").write_bytes(path.read_bytes())
    mosaics(arguments.photos, large, 40, (4000, 3000))
    for title, folder in (("small photos", small), ("12 megapixels", large)):
        rates = {}
        for side, python in (
            ("gunspot", sys.executable),
            ("fastai", arguments.peer),
            ("ultralytics", arguments.peer),
        ):
            environment = {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": scratch}
            done = measure(python, SIDE, side, folder, arguments.model, env=environment)
            rates[side] = json.loads(done.stdout.splitlines()[-1])
            print(
                f"{title}, {side}: {rates[side]:.1f} a second, {done.peak_gigabytes:.2f} GB; "
                f"ratio {rates['gunspot'] / rates[side]:.1f}",
                flush=True,
            )
