"""The trunk pass from files into an empty cache, against the bare engines on tensors in memory."""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from harness import hardware

from gunspot.base.parallel import core_count, map_ordered
from gunspot.dataset.scan import scan
from gunspot.media.listing import list_images
from gunspot.models.activations import activations
from gunspot.models.graph import to_onnx
from gunspot.models.network import Network
from gunspot.models.spec import NetworkSpec
from gunspot.runtime.engine import Engine

SECONDS_PER_ENGINE = 5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("--backbone", default="inception_v3.tv_in1k")
parser.add_argument("--count", type=int, default=1000)
arguments = parser.parse_args()

paths = list_images(arguments.photos)
photos = scan(random.Random(0).sample(paths, min(arguments.count, len(paths))))
network = Network(NetworkSpec(backbone=arguments.backbone))
graph = to_onnx(network.trunk, network.preprocessing.size)
pixels = np.stack([network.preprocessing.pixels(photo.path) for photo in photos[:4]])
cores = core_count()


def rate(run, batch, workers):
    def until(deadline):
        while time.perf_counter() < deadline:
            yield pixels[:batch]

    run(pixels[:batch])
    started = time.perf_counter()
    if workers == 1:
        done = sum(len(run(part)) for part in until(started + SECONDS_PER_ENGINE))
    else:
        done = sum(map(len, map_ordered(run, until(started + SECONDS_PER_ENGINE), workers)))
    return done / (time.perf_counter() - started)


print(f"{hardware()}; {arguments.backbone}; photos a second")
eager = torch.inference_mode()(lambda part: network.trunk(torch.from_numpy(part)))
network.trunk.to(memory_format=torch.channels_last)
bare = {
    "PyTorch, channels-last, batch 4": rate(eager, 4, 1),
    "ONNX Runtime, all cores on a batch of 4": rate(Engine(graph, cores), 4, 1),
    "ONNX Runtime, a photo per core": rate(Engine(graph), 1, cores),
    "ONNX Runtime, a batch of 4 per core": rate(Engine(graph), 4, cores),
}
for name, value in bare.items():
    print(f"  {name}: {value:.1f}")

network = Network(network.spec)
with tempfile.TemporaryDirectory() as cache:
    os.environ["GUNSPOT_CACHE"] = cache
    started = time.perf_counter()
    activations(network, photos)
    ours = len({photo.digest for photo in photos}) / (time.perf_counter() - started)
print(f"  gunspot on {len(photos)} files, with export and cache: {ours:.1f}")
print(f"  share of the best bare engine: {ours / max(bare.values()):.1%}")
