"""gunspot's own recipe, fitted to the time."""

import subprocess
import sys

import gunspot


def train(job, folder):
    options = ["--task", "detect", "--out", folder, "--time-limit", f"{job['seconds']}s"]
    subprocess.run([sys.executable, "-m", "gunspot", "tune", *job["roots"], *options], check=True)
    return finder(folder)


def finder(source):
    model = gunspot.load(source)
    return lambda path: model.detect(path, threshold=0)[0].array
