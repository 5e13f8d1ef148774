"""Ultralytics' YOLO11n neck, head, augmentation and trainer, over the pretrained backbone."""

import json
from pathlib import Path

import torch
from PIL import Image
from shared import Maps
from ultralytics import YOLO
from ultralytics.nn import tasks
from ultralytics.utils.ops import xyxy2xywh

# Its parser knows one wrapper for an outside backbone, by this name.
tasks.TorchVision = Maps
LAYOUT = {
    "nc": 1,
    "backbone": [
        [-1, 1, "TorchVision", [960]],
        *([0, 1, "Index", [channels, index]] for index, channels in enumerate(Maps.channels)),
        [-1, 1, "SPPF", [256, 5]],
    ],
    "head": [
        [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
        [[-1, 2], 1, "Concat", [1]],
        [-1, 1, "C3k2", [128, False]],
        [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
        [[-1, 1], 1, "Concat", [1]],
        [-1, 1, "C3k2", [64, False]],
        [-1, 1, "Conv", [64, 3, 2]],
        [[-1, 7], 1, "Concat", [1]],
        [-1, 1, "C3k2", [128, False]],
        [-1, 1, "Conv", [128, 3, 2]],
        [[-1, 4], 1, "Concat", [1]],
        [-1, 1, "C3k2", [256, True]],
        [[10, 13, 16], 1, "Detect", ["nc"]],
    ],
}
VALIDATION_PHOTOS = 100
"""It validates after every epoch, within its time."""


def write_split(folder, entries):
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for number, entry in enumerate(entries):
        width, height = Image.open(entry["path"]).size
        (folder / "images" / f"{number}{Path(entry['path']).suffix}").write_bytes(
            Path(entry["path"]).read_bytes()
        )
        corners = torch.tensor(entry["boxes"]).reshape(-1, 4) / torch.tensor([width, height] * 2)
        rows = ("0 {} {} {} {}".format(*row) for row in xyxy2xywh(corners).tolist())
        (folder / "labels" / f"{number}.txt").write_text("\n".join(rows))


def train(job, folder):
    write_split(folder / "train", job["train"])
    write_split(folder / "val", job["val"][:VALIDATION_PHOTOS])
    data = {"path": str(folder), "train": "train/images", "val": "val/images", "names": ["handgun"]}
    (folder / "data.yaml").write_text(json.dumps(data))
    (folder / "layout.yaml").write_text(json.dumps(LAYOUT))
    side = max(Image.open(job["test"][0]["path"]).size)
    model = YOLO(folder / "layout.yaml", task="detect")
    # It would otherwise leave one of two cores idle.
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(2))
    options = {
        "optimizer": "AdamW",
        "lr0": 0.001,
        "nbs": 16,
        "warmup_epochs": 0.5,
        "warmup_bias_lr": 0,
    }
    model.train(
        data=folder / "data.yaml",
        time=job["seconds"] / 3600,
        imgsz=side,
        close_mosaic=1,
        project=folder,
        plots=False,
        amp=False,
        **options,
    )

    def detect(path):
        torch.set_num_threads(2)
        return model.predict(path, imgsz=side, conf=0.01, verbose=False)[0].boxes.data[:, :5]

    return detect
