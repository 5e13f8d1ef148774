"""Measure `gunspot data audit` on real photos.

    python benchmarks/audit.py planted PHOTOS      watermarks, frames, filters and blur
    python benchmarks/audit.py flags FOLDER...     what is flagged in other, unedited photos
    python benchmarks/audit.py labels PHOTOS       wrong labels
    python benchmarks/audit.py real PHOTOS         watermarks and drawings that nobody planted
    python benchmarks/audit.py speed PHOTOS [--count 50000]

The checks saw none of the photos that `planted` and `real` report on.
"""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from audit_photos import labelled, photos_of
from audit_planted import PLANTED, SEALED
from harness import GUNSPOT, hardware, measure
from inputs import grown
from PIL import Image
from scipy.stats import binomtest

from gunspot.base.workers import Threads
from gunspot.curate.appearance import appearance_findings
from gunspot.curate.content import (
    WRONG_LABEL_DOUBT,
    backbone_features,
    drawing_findings,
)
from gunspot.curate.labels import label_doubts
from gunspot.dataset.load import survey
from gunspot.dataset.scan import Scanned, scan
from gunspot.media.classes import list_labelled
from gunspot.media.images import read_image
from gunspot.media.listing import list_images

LOOKS = ("watermark", "frame", "filter")


def rate(hits):
    count, total = int(sum(hits)), len(hits)
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count / total:6.1%}  {count} of {total}  ({low:.1%} to {high:.1%})"


def kinds_found(paths, drawings=False):
    """The kinds of finding for each photo. Drawings take the backbone, and so more time."""
    scans, found = [s for s in scan(paths) if isinstance(s, Scanned)], defaultdict(set)
    drawn = drawing_findings(scans, backbone_features(scans)) if drawings else ()
    for finding in (*appearance_findings(scans, Threads()), *drawn):
        found[finding.paths[0]].add(finding.kind)
    return [found[path] for path in paths]


def spoiled(paths, edit, folder, rng):
    """Edited copies, saved as people do. Half get another size and shape before the edit."""
    copies = [Path(folder, f"{number}.jpg") for number in range(len(paths))]
    for path, copy in zip(paths, copies, strict=True):
        image = read_image(path).image
        if rng.random() < 0.5:
            image = image.resize(rng.choice([(400, 300), (300, 400), (480, 320)]), Image.LANCZOS)
        edit(image, rng).save(copy, quality=rng.randint(75, 95))
    return copies


def planted(options):
    rng, root = random.Random(0), options.folders[0]
    every = photos_of(root, options.part)
    clean = photos_of(root, options.part, without=(*LOOKS, "drawing"))
    with tempfile.TemporaryDirectory() as folder:
        print(f"False flags on {len(clean)} clean photos, saved as the edited ones are")
        found = kinds_found(spoiled(clean, lambda image, _: image, folder, rng))
        for kind in (*LOOKS, "blurry"):
            print(f"  {kind:24}{rate([kind in kinds for kinds in found])}")
        print(f"  {'any of the first three':24}{rate([bool(kinds & {*LOOKS}) for kinds in found])}")
        for name in sorted({path.parent.name for path in every}):
            print(f"Flags on all of {name}, faulty or not")
            found = kinds_found([path for path in every if path.parent.name == name])
            for kind in LOOKS:
                print(f"  {kind:24}{rate([kind in kinds for kinds in found])}")
        for title, edits in (("Watched", PLANTED), ("Sealed", SEALED)):
            if title == "Sealed" and options.part != "test":
                continue
            for kind, styles in edits.items():
                print(f"{title} edits: {kind}")
                hits = []
                for edit in styles:
                    copies = spoiled(rng.sample(clean, options.each), edit, folder, rng)
                    hits += [kind in kinds for kinds in kinds_found(copies)]
                    print(f"  {edit.__name__:24}{rate(hits[-len(copies) :])}")
                print(f"  {'all':24}{rate(hits)}", flush=True)


def flags(options):
    for folder in options.folders:
        every = list_images(folder)
        found = kinds_found(random.Random(0).sample(every, min(len(every), 200)), drawings=True)
        counts = Counter(kind for kinds in found for kind in kinds)
        print(f"{folder.name}, {len(found)} photos:", dict(counts.most_common()))


def real(options):
    for kind in ("watermark", "drawing"):
        paths = photos_of(options.folders[0], options.part, without=(f"maybe_{kind}",))
        flagged = np.array([kind in kinds for kinds in kinds_found(paths, drawings=True)])
        faulty = np.isin([path.stem for path in paths], list(labelled(kind)))
        print(f"{kind}: found {rate(flagged[faulty])}; others flagged {rate(flagged[~faulty])}")


def labels(options):
    root = options.folders[0]
    found = survey(root, list_labelled(root)[0])
    features, groups = backbone_features(found.scans), np.array(found.groups)
    true = np.unique([file.folder for file in found.files], return_inverse=True)[1]
    for count in (len(true), 1000, 200):
        ranked, flagged, false = [], [], []
        for seed in range(100, 105):
            rng = np.random.default_rng(seed)
            rows = rng.permutation(len(true))[:count]
            wrong = np.arange(count) < round(0.03 * count)
            doubts = label_doubts(features[rows], true[rows] ^ wrong, groups[rows])[0]
            ranked += list(doubts[wrong] > np.quantile(doubts, 0.94))
            flagged += list(doubts[wrong] > WRONG_LABEL_DOUBT)
            false += list(doubts[~wrong] > WRONG_LABEL_DOUBT)
        print(f"{count} photos, 3% of the labels swapped, 5 draws")
        print("  among the most doubtful 6%", rate(ranked))
        print("  reported as findings      ", rate(flagged))
        print("  other labels reported     ", rate(false))


def speed(options):
    with tempfile.TemporaryDirectory() as scratch:
        root = options.folders[0]
        if options.count:
            root = grown(root, Path(scratch, "photos"), options.count)
        print(f"{len(list_images(root))} photos on {hardware()}")
        for state in ("Empty cache", "Second run"):
            cache = {"GUNSPOT_CACHE": Path(scratch, "cache")}
            run = measure(GUNSPOT, "data", "audit", root, "--json", env=cache)
            print(f"{state}: {run}, {len(run.stdout.splitlines())} findings", flush=True)


def main():
    jobs = {job.__name__: job for job in (planted, flags, labels, real, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--part", choices=("val", "test"), default="test")
    parser.add_argument("--each", type=int, default=100, help="photos for each planted edit")
    parser.add_argument("--count", type=int, help="grow the set to this many photos")
    options = parser.parse_args()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
