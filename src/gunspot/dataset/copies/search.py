"""Link different files by their pixels: propose pairs, lay them over each other, and judge."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from gunspot.base.parallel import map_ordered
from gunspot.base.progress import track
from gunspot.dataset.copies.alignment import overlay
from gunspot.dataset.copies.candidates import Candidate, propose
from gunspot.dataset.copies.features import describe
from gunspot.dataset.copies.links import Forest, Link
from gunspot.dataset.copies.poses import in_words
from gunspot.dataset.copies.verdict import judge
from gunspot.dataset.copies.views import views_of
from gunspot.dataset.scan import Scanned

_WAVE = 256  # Candidates judged between two looks at which photos are joined already.
_TASK = 16


def link_by_pixels(scans: Sequence[Scanned]) -> list[Link]:
    """A spanning forest of the photos that are copies or frames of each other."""
    if len(scans) < 2:
        return []
    views = [view for photo, scan in enumerate(scans) for view in views_of(photo, scan)]
    forest = Forest(len(scans))
    judged: set[tuple[int, int]] = set()
    # The products are small and run on threads already.
    with threadpool_limits(1, "blas"):
        features = describe(views)
        groups, among = np.arange(len(scans)), np.ones(len(scans), bool)
        # Close copies hide the more distant ones from each other. So each group that grew
        # looks again, past its own members, as in Boruvka's algorithm.
        while len(np.unique(groups[among])) > 1:
            candidates = propose(views, features, groups, among)
            candidates = [new for new in candidates if (new.first, new.second) not in judged]
            judged.update((new.first, new.second) for new in candidates)
            known = len(forest.links)
            _confirm_all(scans, candidates, forest)
            groups = np.array(forest.roots())
            among = np.isin(groups, [groups[link.first] for link in forest.links[known:]])
    return forest.links


def _confirm_all(scans: Sequence[Scanned], candidates: list[Candidate], forest: Forest) -> None:
    def confirm(task: list[Candidate]) -> list[Link]:
        return [link for candidate in task if (link := _confirm(scans, candidate))]

    starts = range(0, len(candidates), _WAVE)
    for start in track(starts, "Comparing likely copies", len(starts)):
        wave = candidates[start : start + _WAVE]
        wave = [new for new in wave if not forest.joins(new.first, new.second)]
        tasks = [wave[at : at + _TASK] for at in range(0, len(wave), _TASK)]
        for links in map_ordered(confirm, tasks):
            forest.add(links)


def _confirm(scans: Sequence[Scanned], candidate: Candidate) -> Link | None:
    first, second = candidate.first, candidate.second
    aligned = overlay(scans[first].thumbnail, scans[second].thumbnail, candidate.pose)
    if aligned is None or (verdict := judge(aligned, candidate.promise)) is None:
        return None
    evidence = ", ".join([f"{verdict.share:.0%} of the detail matches", *in_words(aligned.pose)])
    return Link(first, second, verdict.kind, evidence)
