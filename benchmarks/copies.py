"""How well and how fast gunspot groups copies, and what its shortcut check says.

    python benchmarks/copies.py planted DATA [--cleanvision PYTHON] [--tuning] [--sheets FOLDER]
    python benchmarks/copies.py real DATA [--sheets FOLDER]
    python benchmarks/copies.py speed DATA [--cleanvision PYTHON] [--large]

DATA holds photos/, originals/ and cctv/. PYTHON is an interpreter that has cleanvision.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import cycle, product
from pathlib import Path
from random import Random

import numpy as np
from copies_edits import HELD_OUT, TUNING
from harness import hardware, measure
from PIL import Image, ImageDraw

from gunspot.dataset.copies import find_copies
from gunspot.dataset.scan import scan
from gunspot.dataset.shortcuts import find_shortcuts
from gunspot.media.listing import list_images

PER_KIND = 80
LABELS = Path(__file__).with_name("copies_labels.json")
# Its default first. Shorter hashes forgive more, and merge more.
CLEANVISION_SETTINGS = [("phash", 8), ("phash", 6), ("phash", 5), ("ahash", 8), ("dhash", 5)]
CLEANVISION = """
import json, sys
from cleanvision import Imagelab
lab = Imagelab(data_path=sys.argv[1], verbose=False)
near = {"hash_type": sys.argv[2], "hash_size": int(sys.argv[3])}
lab.find_issues({"exact_duplicates": {}, "near_duplicates": near}, verbose=False)
print(json.dumps(lab.info["exact_duplicates"]["sets"] + lab.info["near_duplicates"]["sets"]))
"""
GUNSPOT = """
import sys
from pathlib import Path
from gunspot.dataset.copies import find_copies
from gunspot.dataset.scan import scan
from gunspot.dataset.shortcuts import find_shortcuts
from gunspot.media.listing import list_images
scans = scan(list_images(Path(sys.argv[1])))
groups = find_copies(scans).groups
find_shortcuts(scans, [photo.path.parent.name == "handgun" for photo in scans], groups)
print(len(scans), "photos in", len(set(groups)), "groups", end="")
"""


def planted(options, work):
    """Copies of half the photos, each from another photo, mixed in with that half."""
    edits = TUNING if options.tuning else HELD_OUT
    everything = scan(list_images(options.data / "photos"))
    photos = [photo for photo in everything if int(photo.digest, 16) % 2 != options.tuning]
    folder = work / "planted"
    folder.mkdir()
    for index, photo in enumerate(photos):
        (folder / f"{index:05}.jpg").symlink_to(photo.path.resolve())
    rng = Random(options.seed)
    plants = list(zip(rng.sample(range(len(photos)), PER_KIND * len(edits)), cycle(edits)))
    for index, (source, kind) in enumerate(plants, len(photos)):
        edited = edits[kind](Image.open(photos[source].path).convert("RGB"), rng)
        edited.convert("RGB").save(folder / f"{index:05}.jpg", quality=85)

    scans = scan(list_images(folder))
    copies = find_copies(scans)
    results = {"gunspot": copies.groups}
    for setting in CLEANVISION_SETTINGS if options.cleanvision else []:
        results["cleanvision {} {}".format(*setting)] = cleanvision(options, folder, *setting)

    print(f"{len(plants)} copies planted among {len(photos)} photos. Misses out of {PER_KIND}:")
    missed = {
        tool: [
            (source, index, kind)
            for index, (source, kind) in enumerate(plants, len(photos))
            if groups[source] != groups[index]
        ]
        for tool, groups in results.items()
    }
    print("| Edit |", " | ".join(results), "|")
    for kind in edits:
        counts = (sum(miss[2] == kind for miss in misses) for misses in missed.values())
        print(f"| {kind} |", " | ".join(map(str, counts)), "|")
    for tool, groups in results.items():
        found = rate(len(plants) - len(missed[tool]), len(plants))
        print(f"{tool}: found {found}; {merges(photos, groups[: len(photos)])}")
    if options.sheets:
        draw_sheets(scans, missed["gunspot"], options.sheets / "missed")
        picture = true_pictures(photos)
        picture += [picture[source] for source, _ in plants]
        wrong = [link for link in copies.links if picture[link.first] != picture[link.second]]
        draw_sheets(scans, weakest_first(wrong), options.sheets / "merged")


def cleanvision(options, folder, *setting):
    output = measure(options.cleanvision, "-c", CLEANVISION, folder, *setting).stdout
    groups = np.arange(len(list_images(folder)))
    for paths in json.loads(output.splitlines()[-1]):
        members = groups[[int(Path(path).stem) for path in paths]]
        groups[np.isin(groups, members)] = members[0]
    return groups.tolist()


def true_pictures(photos):
    """A name for each photo that it shares with those labelled as its copies."""
    true_sets = json.loads(LABELS.read_text())["copies"]
    picture = {digest: members for members in true_sets for digest in members.split()}
    return [picture.get(photo.digest[:8], photo.digest) for photo in photos]


def merges(photos, groups):
    """A photo is merged wrongly if its group holds one that is not labelled as its copy."""
    pictures = defaultdict(set)
    for picture, group in zip(true_pictures(photos), groups, strict=True):
        pictures[group].add(picture)
    wrong = np.array([len(pictures[group]) > 1 for group in groups])
    on_white = np.array(
        [is_handgun(photo) and (photo.thumbnail > 245).mean() > 0.3 for photo in photos]
    )
    return (
        f"merged with another photo {rate(wrong.sum(), len(wrong))}, "
        f"among handguns on white {rate(wrong[on_white].sum(), on_white.sum())}; "
        f"largest group {max(Counter(groups).values())}"
    )


def real(options, _):
    """The copies, scenes and shortcuts that the photos came with."""
    photos, originals, frames = (
        scan(list_images(options.data / name)) for name in ("photos", "originals", "cctv")
    )
    copies = find_copies(photos)
    print(f"photos: {len(photos)} in {len(set(copies.groups))} groups;", end=" ")
    print(merges(photos, copies.groups))
    if options.sheets:
        draw_sheets(photos, weakest_first(copies.links), options.sheets / "linked")

    groups = find_copies(originals + photos).groups
    squashed = set(groups[len(originals) :])
    matched = sum(group in squashed for group in groups[: len(originals)])
    print("originals linked to a squashed photo:", rate(matched, len(originals)))

    groups = find_copies(frames).groups
    sequences = defaultdict(Counter)
    for frame, group in zip(frames, groups, strict=True):
        sequences[frame.path.parent][group] += 1
    together = sum(max(counts.values()) for counts in sequences.values())
    print(f"cctv: {len(sequences)} sequences in {len(set(groups))} groups;", end=" ")
    print("frames in their sequence's main group:", rate(together, len(frames)))

    others = [photo for photo in photos if not is_handgun(photo)]
    for name, scans in ("photos", photos), ("originals against no_handgun", originals + others):
        positive = [photo.path.parent.name != "no_handgun" for photo in scans]
        print(f"shortcuts, {name}:")
        for found in find_shortcuts(scans, positive, find_copies(scans).groups):
            print(f"  {found.feature}: {found.accuracy:.1%}, AUC {found.auc:.2f}, {found.severity}")


def speed(options, work):
    """From the start of a process to groups and shortcuts."""
    print(hardware())
    folder = options.data / "photos"

    def run(title, photos):
        cache = {"GUNSPOT_CACHE": work / f"cache-{photos.name}"}
        result = measure(sys.executable, "-c", GUNSPOT, photos, env=cache)
        print(f"{title}: {result.stdout}, {result}, {result.cpu_seconds:.1f} s of CPU", flush=True)

    run("cold", folder)
    run("warm", folder)
    if options.cleanvision:
        peer = measure(options.cleanvision, "-c", CLEANVISION, folder, *CLEANVISION_SETTINGS[0])
        print("cleanvision, duplicates only:", peer)

    paths, rng = list_images(folder), Random(options.seed)
    one = Image.open(paths[-1]).convert("RGB")
    edits = cycle(TUNING.values())
    run("copies of one photo", saved(work / "one", (next(edits)(one, rng) for _ in range(1000))))
    if options.large:
        run("mosaics", saved(work / "large", mosaics(paths, 50_000, rng)))


def mosaics(paths, count, rng):
    """New pictures with the statistics of photos: nine random pieces of random photos."""
    photos = [Image.open(path).convert("RGB") for path in paths]
    for _ in range(count):
        picture = Image.new("RGB", (256, 256))
        for place in product((0, 85, 170), repeat=2):
            photo = rng.choice(photos)
            x, y = (rng.randrange(side - 85) for side in photo.size)
            picture.paste(photo.crop((x, y, x + 86, y + 86)), place)
        yield picture


def saved(folder, pictures):
    folder.mkdir()
    for index, picture in enumerate(pictures):
        picture.convert("RGB").save(folder / f"{index}.jpg")
    return folder


def weakest_first(links):
    pairs = [(link.first, link.second, link.evidence.split()[0]) for link in links]
    return sorted(pairs, key=lambda pair: pair[2].zfill(4))


def draw_sheets(scans, pairs, stem, columns=5, rows=7, side=180):
    """Numbered pairs side by side, to be judged by eye."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    width, height = 2 * side + 10, side + 14
    for start in range(0, len(pairs), columns * rows):
        sheet = Image.new("RGB", (columns * width, rows * height))
        for place, (*pair, note) in enumerate(pairs[start : start + columns * rows]):
            x, y = place % columns * width, place // columns * height
            for offset, index in zip((0, side), pair, strict=True):
                sheet.paste(Image.open(scans[index].path).resize((side, side)), (x + offset, y))
            digests = " ".join(scans[index].digest[:8] for index in pair)
            ImageDraw.Draw(sheet).text((x, y + side), f"{start + place}: {note}  {digests}")
        sheet.save(f"{stem}-{start:04}.png")


def is_handgun(photo):
    return photo.path.parent.name == "handgun"


def rate(count, total):
    return f"{count}/{total} ({count / total:.2%})"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, real, speed)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cleanvision", metavar="PYTHON")
    parser.add_argument("--tuning", action="store_true", help="use the photos and edits tuned on")
    parser.add_argument("--sheets", type=Path, help="a folder for contact sheets")
    parser.add_argument("--large", action="store_true", help="also time 50,000 pictures")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["GUNSPOT_CACHE"] = str(Path(temporary, "cache"))
        parts[arguments.part](arguments, Path(temporary))
