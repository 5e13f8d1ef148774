"""The paper's grid on the same cached Inception features: gunspot against KerasTuner.

Each side is a new process, timed from its start to its result.
"""

import argparse
import json
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from harness import hardware, measure
from peak import head_epoch_flops, peak_flops

from gunspot.base.workers import Threads
from gunspot.dataset.load import load_dataset
from gunspot.jobs.presets import INCEPTION
from gunspot.jobs.workbench import Workbench
from gunspot.models.spec import NetworkSpec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("--peer", required=True, help="a Python with tensorflow and keras-tuner")
parser.add_argument("--layers", type=int, nargs="+", default=[0, 1], help="hidden layers of 1,024")
arguments = parser.parse_args()

with closing(Threads()) as workers:
    bench = Workbench(load_dataset(arguments.photos).photos, workers)
    task = bench.problem(NetworkSpec(backbone=INCEPTION)).task
peak = peak_flops()
print(f"{hardware()}; matrix products peak at {peak / 1e9:.0f} GFLOPS", flush=True)

with tempfile.TemporaryDirectory() as folder:
    features = Path(folder, "features.npz")
    np.savez(
        features,
        train=task.train_inputs,
        train_labels=task.train_labels,
        val=task.val_inputs,
        val_labels=task.val_labels,
    )
    for layers in arguments.layers:
        widths = [task.train_inputs.shape[1], *[1024] * layers, 2]
        flops = 96 * 10 * head_epoch_flops(widths, task.size, len(task.val_labels))
        seconds = {}
        for name, python, script in (
            ("gunspot", sys.executable, "tuner_side.py"),
            ("KerasTuner", arguments.peer, "keras_tuner_side.py"),
        ):
            scratch = tempfile.mkdtemp(dir=folder)
            run = measure(python, Path(__file__).with_name(script), features, layers, scratch)
            result = json.loads(run.stdout.splitlines()[-1])
            seconds[name] = run.seconds
            print(
                f"{widths} {name}: {run}; {flops / run.seconds / peak:.1%} of peak; {result}",
                flush=True,
            )
        print(f"{widths} ratio: {seconds['KerasTuner'] / seconds['gunspot']:.1f}", flush=True)
