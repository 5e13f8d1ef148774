"""The main job from an empty cache, and then again on the same photos."""

import argparse
import json
import re
import tempfile
from pathlib import Path

from harness import GUNSPOT, hardware, measure

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("--keep", type=Path, help="a new folder in which to leave the cache and runs")
parser.add_argument("--options", default="--backbone inception_v3.tv_in1k --strategy grid")
arguments = parser.parse_args()

print(hardware())
with tempfile.TemporaryDirectory() as scratch:
    folder = arguments.keep or Path(scratch)
    # The second run is there to show what the trunk does, so one epoch is enough.
    for name, extra in (("cold", []), ("warm", ["--epochs", "1"])):
        command = [
            GUNSPOT,
            "tune",
            arguments.photos,
            "--out",
            folder / name,
            *arguments.options.split(),
            *extra,
        ]
        run = measure(*command, env={"GUNSPOT_CACHE": folder / "cache"})
        through_trunk = sum(map(int, re.findall(r"(\d+) to run", run.stderr)))
        trials = len(json.loads((folder / name / "summary.json").read_text())["trials"])
        print(
            f"{name}: {run}; {trials} trials; {through_trunk} photos through the trunk", flush=True
        )
        if name == "cold":
            print(run.stdout, flush=True)
