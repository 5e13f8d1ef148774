"""gunspot's side of tuner.py: the paper's grid on cached features, journal and weights included.

python tuner_side.py FEATURES.npz HIDDEN_LAYERS SCRATCH_FOLDER
"""

# ruff: noqa: E402
from gunspot.base.startup import tune_memory_management

tune_memory_management()  # As the gunspot command does.

import json
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from gunspot.base.workers import Threads
from gunspot.models.head import Heads
from gunspot.models.tail import Tail
from gunspot.search import strategies
from gunspot.search.journal import Journal
from gunspot.search.runner import Runner
from gunspot.search.space import PAPER_GRID, Space
from gunspot.search.stacking import Problem
from gunspot.train.task import Classification

data, layers, scratch = np.load(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
task = Classification(data["train"], data["train_labels"], data["val"], data["val_labels"])
features = task.train_inputs.shape[1]
problem = Problem(task, features, lambda *head: Tail(Heads(features, *head)))
space = Space.parse(PAPER_GRID | {"backbone": "cached features", "layers": layers})

started = time.perf_counter()
with closing(Threads()) as workers:
    journal = Journal(scratch / "journal.log", space.distributions())
    runner = Runner(journal, scratch / "checkpoints", lambda spec: problem, workers)
    scores = [candidate.accuracy for candidate in strategies.grid(space, runner)]
seconds = time.perf_counter() - started
print(
    json.dumps(
        {
            "trials": len(scores),
            "best": max(scores),
            "median": np.median(scores),
            "seconds": seconds,
        }
    )
)
