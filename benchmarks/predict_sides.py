"""One side of predict.py. It prints the rate of the fastest of that tool's ordinary calls."""

import sys
import time
from pathlib import Path


def gunspot(paths, model):
    import gunspot

    return [gunspot.load(model).predict]


def fastai(paths, model):
    from fastai.vision import all as fa

    data = fa.ImageDataLoaders.from_lists(
        ".",
        paths,
        ["ab"[i % 2] for i in range(len(paths))],
        item_tfms=fa.Resize(224, "squish"),
        bs=8,
    )
    learner = fa.vision_learner(data, "mobilenetv3_large_100", pretrained=False)
    learner.remove_cb(fa.ProgressCallback)

    def in_batches(workers):
        return lambda some: learner.get_preds(dl=data.test_dl(some, bs=8, num_workers=workers))

    return [in_batches(0), in_batches(2)]


def ultralytics(paths, model):
    from ultralytics import YOLO

    network = YOLO("yolo11n-cls.yaml", task="classify")

    def in_batches(size):
        return lambda some: [
            network.predict(some[start : start + size], imgsz=224, verbose=False)[0].probs
            for start in range(0, len(some), size)
        ]

    return [in_batches(1), in_batches(8)]


def rate(call, paths):
    call(paths[:16])
    started = time.perf_counter()
    call(paths)
    return len(paths) / (time.perf_counter() - started)


side, folder, model = sys.argv[1:]
paths = sorted(Path(folder).rglob("*.jpg"))
calls = {"gunspot": gunspot, "fastai": fastai, "ultralytics": ultralytics}[side](paths, model)
print(max(rate(call, paths) for call in calls))
