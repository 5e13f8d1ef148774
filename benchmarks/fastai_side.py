"""fastai's `fine_tune` on gunspot's split. It prints the time and test accuracy after each epoch.

The test photos stand in fastai's place for validation, which it only reports on. It makes no
choice, so it also gets gunspot's validation photos to train on.
"""

import time

STARTED = time.perf_counter()

import csv  # noqa: E402
import json  # noqa: E402
import sys  # noqa: E402
from pathlib import Path  # noqa: E402

from fastai.vision import all as fa  # noqa: E402

photos, split, backbone, epochs = sys.argv[1:]
with Path(split).open(newline="") as table:
    rows = list(csv.DictReader(table))
points = []


class Note(fa.Callback):
    order = 100

    def after_epoch(self):
        points.append((time.perf_counter() - STARTED, self.recorder.values[-1][-1]))


data = fa.DataBlock(
    (fa.ImageBlock, fa.CategoryBlock),
    get_x=lambda row: Path(photos, row["path"]),
    get_y=lambda row: row["label"],
    splitter=fa.FuncSplitter(lambda row: row["split"] == "test"),
    item_tfms=fa.Resize(224, "squish"),  # Its usual crop would cut off guns.
    batch_tfms=[fa.Flip()],
).dataloaders(rows, bs=32, num_workers=0)
options = {"img_size": 224, "dynamic_img_size": False} if backbone.startswith("vit") else {}
learner = fa.vision_learner(
    data, backbone, metrics=fa.accuracy, cbs=[Note(), fa.ChannelsLast()], **options
)
with learner.no_bar():
    learner.fine_tune(int(epochs))
print(json.dumps(points))
