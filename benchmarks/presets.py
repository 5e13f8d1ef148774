"""Accuracy against time: each preset from an empty cache, and fastai on the same split.

Each entrant adds its result to a folder, so that the hours can be spent in several sittings.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from harness import GUNSPOT, hardware, measure
from matplotlib.figure import Figure

from gunspot.report.drawing import PALETTE, as_svg


def preset(name, photos, out):
    run = out / name
    if run.exists():
        shutil.rmtree(run)
    with tempfile.TemporaryDirectory() as cache:
        command = GUNSPOT, "tune", photos, "--out", run, "--preset", name
        done = measure(*command, env={"GUNSPOT_CACHE": cache})
    print(done.stdout)
    test = json.loads((run / "summary.json").read_text())["test"]
    return done, [(done.seconds, test["accuracy"])]


def fastai(entrant, photos, out, peer):
    _, backbone, epochs = entrant.split(":")
    split = next(out.glob("*/split.csv"))
    done = measure(
        peer, Path(__file__).with_name("fastai_side.py"), photos, split, backbone, epochs
    )
    return done, json.loads(done.stdout.splitlines()[-1])


@as_svg
def plot(results):
    figure = Figure((7.5, 4))
    axes = figure.subplots()
    lines = {"gunspot": sorted(tuple(r["points"][0]) for n, r in results.items() if ":" not in n)}
    lines |= {
        "fastai, " + n.split(":")[1].split(".")[0]: r["points"]
        for n, r in results.items()
        if ":" in n
    }
    for colour, (name, points) in zip(PALETTE, lines.items(), strict=False):
        minutes, errors = zip(*((s / 60, 100 * (1 - a)) for s, a in points), strict=True)
        axes.plot(minutes, errors, "o-", color=colour, markersize=4, label=name)
    for name, result in results.items():
        if ":" not in name:
            ((seconds, accuracy),) = result["points"]
            place = seconds / 60, 100 * (1 - accuracy)
            axes.annotate(name, place, (0, -13), textcoords="offset points", ha="center")
    axes.set(
        xscale="log", xlabel="Minutes from a cold start", ylabel="Test errors, %", ylim=(0, None)
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend()
    return figure


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("entrants", nargs="*", help="quick, default, best or fastai:BACKBONE:EPOCHS")
parser.add_argument("--out", type=Path, required=True, help="a folder for the runs and the plot")
parser.add_argument("--peer", help="a Python with fastai and timm")
arguments = parser.parse_args()

arguments.out.mkdir(parents=True, exist_ok=True)
stored = arguments.out / "results.json"
results = json.loads(stored.read_text()) if stored.exists() else {}
for entrant in arguments.entrants:
    if ":" in entrant:
        done, points = fastai(entrant, arguments.photos, arguments.out, arguments.peer)
    else:
        done, points = preset(entrant, arguments.photos, arguments.out)
    results[entrant] = {"points": points, "gigabytes": done.peak_gigabytes, "hardware": hardware()}
    stored.write_text(json.dumps(results))
for name, result in results.items():
    seconds, accuracy = result["points"][-1]
    print(
        f"{name}: {accuracy:.2%} in {seconds:.0f} s, {result['gigabytes']:.2f} GB;",
        result["hardware"],
    )
(arguments.out / "presets.svg").write_text(plot(results))
