"""From process start to the answer: `--help`, and `predict` of one photo."""

import argparse
from statistics import median

from harness import GUNSPOT, hardware, measure

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photo")
parser.add_argument("--model", required=True)
parser.add_argument("--program", default=GUNSPOT, help="the gunspot of another environment")
arguments = parser.parse_args()

print(hardware())
for command in (["--help"], ["predict", arguments.photo, "--model", arguments.model]):
    runs = [measure(arguments.program, *command) for _ in range(11)]
    seconds = [run.seconds for run in runs]
    print(f"{command[0]}: median {median(seconds):.3f} s, slowest {max(seconds):.3f} s")
