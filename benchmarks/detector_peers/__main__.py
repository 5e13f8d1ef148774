"""One entrant of detectors.py. Its `train(job, folder)` gives a function from path to boxes."""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

name, job_file = sys.argv[1], Path(sys.argv[2])
job = json.loads(job_file.read_text())
started = time.perf_counter()
detect = import_module(f"side_{name}").train(job, job_file.with_name(name).absolute())
trained = time.perf_counter() - started
paths = [image["path"] for image in job["test"]]
detect(paths[0])
started = time.perf_counter()
found = [detect(path).tolist() for path in paths]
rate = len(paths) / (time.perf_counter() - started)
print(json.dumps({"found": found, "rate": rate, "trained": trained}))
