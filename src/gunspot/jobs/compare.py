"""`gunspot compare`: runs by a paired test, and strategies by best score over compute."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from statistics import median

import numpy as np

from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.files import AnyPath, one_or_more
from gunspot.jobs.run_folder import Run, open_run
from gunspot.metrics.paired import holm, mcnemar
from gunspot.report.comparison import Comparison, Pair, StrategyResult
from gunspot.report.summary import PREDICTIONS_FILE, Spent

_ALL_PAIRS_UP_TO = 6


def compare(*runs: AnyPath | Iterable[AnyPath], out: AnyPath | None = None) -> Comparison:
    """Compare finished runs on the test photos that they share. `out` names a page to write."""
    paths = [Path(path) for run in runs for path in one_or_more(run)]
    if len(paths) < 2:
        raise UsageError("Name two or more runs to compare.")
    if out is not None and Path(out).suffix.lower() != ".html":
        raise UsageError(f"--out names the page to write, so it must end in .html, unlike {out}.")
    opened = [open_run(path) for path in paths]
    comparison = Comparison(
        {str(run.folder): run.summary for run in opened}, _pairs(opened), _strategies(opened)
    )
    if out is not None:
        comparison.write_page(Path(out))
    return comparison


def _pairs(runs: list[Run]) -> list[Pair]:
    """All pairs of a few runs. Of many, the first against each other one."""
    right = {run.folder: _right_by_photo(run) for run in runs}
    pairs = (
        list(combinations(runs, 2))
        if len(runs) <= _ALL_PAIRS_UP_TO
        else [(runs[0], run) for run in runs[1:]]
    )
    tests, sizes = [], []
    for first, second in pairs:
        shared = sorted(right[first.folder].keys() & right[second.folder].keys())
        if not shared:
            raise GunspotError(
                f"{first.folder} and {second.folder} share no test photo, so no paired test is "
                "possible. Tune both on the same photos, with the same split_seed."
            )
        tests.append(
            mcnemar(
                *(
                    np.array([right[run.folder][photo] for photo in shared])
                    for run in (first, second)
                )
            )
        )
        sizes.append(len(shared))
    adjusted = holm([test.p_value for test in tests])
    return [
        Pair(str(first.folder), str(second.folder), size, test, p_value)
        for (first, second), size, test, p_value in zip(pairs, sizes, tests, adjusted, strict=True)
    ]


def _right_by_photo(run: Run) -> dict[tuple[str, bool], bool]:
    """By content and class: a photo that was relabelled between two runs is not the same test."""
    path = run.folder / PREDICTIONS_FILE
    with path.open(encoding="utf-8", newline="") as table:
        try:
            rows = [row for row in csv.DictReader(table) if row["split"] == "test"]
            alarms = [float(row["score"]) >= run.summary.test.threshold for row in rows]
            right = [row["correct"] == "1" for row in rows]
            return {
                (row["sha256"], alarm == hit): hit
                for row, alarm, hit in zip(rows, alarms, right, strict=True)
            }
        except (KeyError, ValueError, TypeError, csv.Error) as error:
            raise GunspotError(f"{path}: not as gunspot wrote it ({error!r}).") from error


def _strategies(runs: list[Run]) -> list[StrategyResult]:
    """Validation scores compare only on the same photos in the same split."""
    # A preset's networks are each validated on a part of the photos.
    runs = [run for run in runs if not run.summary.strategy.endswith(" preset")]
    splits = {(run.summary.data.hash, run.summary.settings["split_seed"]) for run in runs}
    if len(runs) < 2 or len(splits) > 1:
        return []
    several = len({run.summary.winner["backbone"] for run in runs}) > 1
    searches: dict[str, list[list[Spent]]] = defaultdict(list)
    for summary in (run.summary for run in runs):
        searches[summary.strategy + f" on {summary.winner['backbone']}" * several].append(
            summary.spent
        )
    finals = {name: median(search[-1].accuracy for search in own) for name, own in searches.items()}
    target = finals.get("grid", max(finals.values()))

    def epochs_to_target(search: list[Spent]) -> float:
        return next((point.epochs for point in search if point.accuracy >= target - 1e-9), math.inf)

    results = []
    for name, own in searches.items():
        needed = [epochs_to_target(search) for search in own]
        results.append(
            StrategyResult(
                strategy=name,
                searches=own,
                accuracy=finals[name],
                epochs=median(search[-1].epochs for search in own),
                seconds=median(search[-1].seconds for search in own),
                target=target,
                reached=sum(map(math.isfinite, needed)),
                epochs_to_target=median(needed) if math.isfinite(median(needed)) else None,
            )
        )
    return results
