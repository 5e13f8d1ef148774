"""Ultralytics' smallest networks on the files of floors.py, with as many pixels as gunspot's.

Their weights are random, which changes no time but that of merging boxes, and that in its favour.
"""

import sys
from pathlib import Path

import cv2
import torch
from PIL import Image
from ultralytics import YOLO

command, source, every = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3])
options = {"stream": True, "verbose": False}
if source.is_dir():
    longest = max(Image.open(next(source.glob("*/*.jpg"))).size)
    source /= "*/*.jpg"
else:
    video = cv2.VideoCapture(str(source))
    longest = video.get(cv2.CAP_PROP_FRAME_WIDTH)
    options["vid_stride"] = max(1, round(every * video.get(cv2.CAP_PROP_FPS)))
if command == "predict":
    model, options["imgsz"] = YOLO("yolo11n-cls.yaml", task="classify"), 224
else:
    model, options["imgsz"] = YOLO("yolo11n.yaml"), int(min(max(longest, 256), 4000))
# It would otherwise leave one of two cores idle.
model.add_callback("on_predict_start", lambda _: torch.set_num_threads(2))
for _ in model.predict(str(source), **options):
    pass
