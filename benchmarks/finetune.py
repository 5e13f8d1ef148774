"""Photos a second in an epoch of fine-tuning Inception V3 at batch 32: gunspot against Keras.

Neither side's start is counted: not Keras's tracing, nor gunspot's one pass of the trunk.
"""

import argparse
import json
from contextlib import closing
from pathlib import Path

import numpy as np
from harness import hardware, measure

from gunspot.base.workers import Threads
from gunspot.dataset.scan import scan
from gunspot.jobs.presets import INCEPTION
from gunspot.media.listing import list_images
from gunspot.models.activations import activations
from gunspot.models.network import Network
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.train.loop import Progress, Stack, train
from gunspot.train.task import Classification
from gunspot.train.trial import Trial

# What trains: gunspot's name for it, the Keras layer that it follows, and how many photos to time.
CUTS = {
    "last block": ("Mixed_7c", "mixed9", 128),
    "last stage": (1, "mixed7", 128),
    "whole network": ("all", "all", 64),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("--peer", help="a Python with tensorflow")
arguments = parser.parse_args()


def our_rate(unfrozen, count):
    trial = Trial(backbone=INCEPTION, unfrozen=unfrozen, learning_rate=1e-4)
    network = Network(trial.part(NetworkSpec))
    inputs = activations(network, scan(list_images(arguments.photos)[:count]))
    labels = np.arange(count) % 2 == 0
    with closing(Threads()) as workers:
        for size in (32, count):  # The first is a warm-up.
            task = Classification(inputs[:size], labels[:size], inputs[:2], labels[:2])
            stack = Stack((trial,), network.tail(trial.part(HeadShape), [0.0], 0), 0, (Progress(),))
            _, (progress,) = workers.submit(train, stack, task, 1, 0, workers.slots).result()
    weights = sum(p.numel() for p in stack.tail.parameters() if p.requires_grad)
    return count / (progress.curves.seconds / workers.slots), weights


print(hardware())
for name, (unfrozen, keras_layer, count) in CUTS.items():
    rate, weights = our_rate(unfrozen, count)
    print(f"{name}: gunspot {rate:.1f} a second, {weights:,} weights", flush=True)
    if arguments.peer:
        run = measure(
            arguments.peer, Path(__file__).with_name("keras_fit_side.py"), keras_layer, count, 1
        )
        peer = json.loads(run.stdout.splitlines()[-1])
        theirs = peer["photos_per_second"]
        print(
            f"{name}: Keras {theirs:.1f} a second, {peer['trained_weights']:,} weights; "
            f"ratio {rate / theirs:.2f}",
            flush=True,
        )
