"""Ultralytics' stream loop with its smallest detector, at the full size of a 1080p frame.

Its weights are random, which changes no time but that of merging boxes, and that in its favour.
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "ORT_DISABLE_TELEMETRY": "1"}
os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp"

from ultralytics import YOLO

SIZE = (1088, 1920)


def searches_a_second(model, cameras, seconds):
    results = model.predict("list.streams", stream=True, imgsz=SIZE, verbose=False)
    for _ in range(2 * cameras):
        next(results)
    started, count = time.perf_counter(), 0
    while time.perf_counter() - started < seconds or count % cameras:
        next(results)
        count += 1
    rate = count / cameras / (time.perf_counter() - started)
    model.predictor.dataset.close()
    return round(rate, 2)


cameras = len(Path("list.streams").read_text().splitlines())
YOLO("yolo11n.yaml").save("yolo.pt")
exported = YOLO("yolo.pt").export(format="onnx", imgsz=SIZE, batch=cameras, simplify=False)
models = {"PyTorch": YOLO("yolo.pt"), "ONNX": YOLO(exported, task="detect")}
rates = {name: searches_a_second(m, cameras, float(sys.argv[1])) for name, m in models.items()}
print(json.dumps(rates))
