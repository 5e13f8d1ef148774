"""gunspot's own recipe, fitted to the time."""

import subprocess
import sys

import gunspot


def train(job, folder):
    options = ["--task", "detect", "--out", folder, "--time-limit", f"{job['seconds']}s"]
    subprocess.run([sys.executable, "-m", "gunspot", "tune", *job["roots"], *options], check=True)
    model = gunspot.load(folder)
    return lambda path: model.detect(path, threshold=0)[0].array
