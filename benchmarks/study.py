"""The whole Inception study from an empty cache, beside its floor and beside the paper's way.

The floor is the time that the matrix products of the trunk and of every epoch would take at the
cores' peak. The paper's way is Keras `fit` on the frozen network: a few epochs, multiplied out.
"""

import argparse
import json
import tempfile
from pathlib import Path

import torch
from harness import GUNSPOT, hardware, measure
from peak import head_epoch_flops, peak_flops
from torch.utils.flop_counter import FlopCounterMode

from gunspot.jobs.presets import INCEPTION
from gunspot.jobs.run_folder import open_run
from gunspot.models.network import Network
from gunspot.models.spec import NetworkSpec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("--out", type=Path, required=True, help="a new folder for the run")
parser.add_argument("--peer", required=True, help="a Python with tensorflow")
arguments = parser.parse_args()
if arguments.out.exists():
    parser.error("--out exists, and a resumed run would look faster than it is")

peak = peak_flops()
print(f"{hardware()}; matrix products peak at {peak / 1e9:.0f} GFLOPS", flush=True)
peer = measure(arguments.peer, Path(__file__).with_name("keras_fit_side.py"), "none", 96, 3)
keras_rate = json.loads(peer.stdout.splitlines()[-1])["photos_per_second"]
with tempfile.TemporaryDirectory() as cache:
    command = (
        GUNSPOT,
        "reproduce",
        arguments.photos,
        "--out",
        arguments.out,
        "--network",
        "inception",
    )
    run = measure(*command, env={"GUNSPOT_CACHE": cache})
print(run.stdout, *(line for line in run.stderr.splitlines() if "estimated" in line))

summary = open_run(arguments.out).summary
train, val, test = (
    sum(counts[split] for counts in summary.data.counts.values())
    for split in ("train", "val", "test")
)
epochs = summary.spent[-1].epochs
with FlopCounterMode(display=False) as counter, torch.no_grad():
    Network(NetworkSpec(backbone=INCEPTION)).trunk(torch.zeros(1, 299, 299, 3, dtype=torch.uint8))
flops = (train + val + test) * counter.get_total_flops() + epochs * head_epoch_flops(
    [2048, 1024, 2], train, val
)
keras_seconds = epochs * (train + val) / keras_rate
print(f"gunspot: {run}, {epochs} epochs")
print(f"floor: {flops / peak:.0f} s; gunspot takes {run.seconds / (flops / peak):.2f} times that")
print(
    f"Keras: {keras_rate:.1f} photos a second, so {keras_seconds / 3600:.0f} hours; "
    f"ratio {keras_seconds / run.seconds:.0f}"
)
