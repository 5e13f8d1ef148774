"""How often and how soon `watch` raises an alarm on sequences with a gun, and on clips with none.

python benchmarks/alarms.py GUN_FREE_VIDEOS SEQUENCE_FOLDER... [--model M]
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
from footage import held

import gunspot
from gunspot.media.boxes import read_boxes
from gunspot.media.images import read_image
from gunspot.media.listing import list_images
from gunspot.media.video import read_frames
from gunspot.metrics.detection import overlaps
from gunspot.metrics.rates import Rate, poisson_bound


def on_a_gun(change, sequence):
    """An alarm counts only if its box lies on the labelled gun of the frame that was showing."""
    frame = list_images(sequence)[int(change.time)]
    size = read_image(frame).size
    truth = np.array([row.box.scaled(*size) for row in read_boxes(frame)])
    return overlaps(np.array([change.box], float), truth)[0].max() > 0.1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gun_free", type=Path)
    parser.add_argument("sequences", type=Path, nargs="+")
    parser.add_argument("--model")
    given = parser.parse_args()
    delays, on_target = [], 0
    with tempfile.TemporaryDirectory() as work:
        for sequence in given.sequences:
            video = held(sequence, Path(work) / f"{sequence.name}.mp4")
            first = next(iter(gunspot.watch(video, given.model, site=work)), None)
            hit = bool(first) and on_a_gun(first, sequence)
            print(sequence.name, first and f"alarm at {first.time:.1f} s, on the gun: {hit}")
            delays.append(first.time if first else np.inf)
            on_target += hit
        changes = list(gunspot.watch(given.gun_free, given.model, site=work))
    print("Sequences with an alarm:", Rate(int(np.isfinite(delays).sum()), len(delays)))
    print("  whose first box is on the labelled gun:", on_target)
    print(f"Median delay, a miss counting as endless: {statistics.median(delays):.1f} s")
    false = [(change.camera, change.time) for change in changes if change.type == "new"]
    seconds = sum(
        max(frame.time + frame.duration for frame in read_frames(video))
        for video in given.gun_free.iterdir()
    )
    bound = poisson_bound(len(false)) * 86_400 / seconds
    print(f"False alarms in {seconds:.0f} s: {len(false)} {false}. At most {bound:,.0f} a day.")


if __name__ == "__main__":
    main()
