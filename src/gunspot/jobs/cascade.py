"""A preset's search: a cheap screen on every photo, then experts on those that it is unsure of.

Most photos are easy. Sparing the large backbones those buys them more pixels for the rest.
"""

import math
from collections.abc import Sequence

import numpy as np

from gunspot.base.deadline import OutOfTime
from gunspot.base.progress import log
from gunspot.dataset.photos import Photo
from gunspot.jobs.paces import trunk_pace
from gunspot.jobs.presets import Recipe
from gunspot.jobs.run_folder import Sizing
from gunspot.jobs.session import Session
from gunspot.jobs.winner import Choice, choose
from gunspot.jobs.workbench import Workbench, labels_of
from gunspot.metrics.curves import Scores
from gunspot.models.device import compute_device
from gunspot.models.spec import NetworkSpec
from gunspot.search import strategies
from gunspot.search.outcomes import Candidate, Outcome
from gunspot.search.space import Space

_ALL_ASKED_UP_TO = 1000
"""With fewer photos the screen has learned too little to be left alone with any."""
_MOST_ASKED = 0.5
"""Beyond this share, experts only repeat the screen, and the model gets slower."""
_FEWEST_TRAINED = 220
"""The very hardest photos are mostly the screen's mistakes. Alone, they teach its opposite."""
_FEWEST_WORTHWHILE = 100
_SECONDS_TO_TRAIN = 20.0
_SPARE_TIME = 1.3


def search_cascade(session: Session[Workbench], recipe: Recipe) -> tuple[Choice, list[Candidate]]:
    candidates = _search(session, recipe.screen)
    screen = choose(candidates)
    sizing = session.folder.planned_sizing(lambda: _size(session, recipe))
    if not sizing.experts:
        return Choice(screen), candidates

    bench, weights = session.bench, session.runner.weights(screen.trial)
    train, val = bench.photos_for(screen.trial.part(NetworkSpec))[0], bench.splits["val"]
    train_doubt, val_doubt = (np.abs(bench.odds(screen.trial, weights, p)) for p in (train, val))
    # The screen is too sure of its own training photos, so they go by rank and not by margin.
    count = min(max(math.ceil(sizing.share * len(train)), _FEWEST_TRAINED), recipe.most_trained)
    hard_train = _chosen(train, np.argsort(train_doubt, kind="stable")[:count])
    asked = min(sizing.share, max(_MOST_ASKED, _ALL_ASKED_UP_TO / len(session.dataset.photos)))
    margin = _margin(val_doubt, asked)
    hard_val = _chosen(val, np.flatnonzero(val_doubt < margin))
    if any(len(set(labels_of(photos))) < 2 for photos in (hard_train, hard_val)):
        return Choice(screen), candidates

    log.info("The screen is unsure of %.0f%% of the photos. Experts take those.", 100 * asked)
    experts: list[Outcome] = []
    for space in recipe.experts[: sizing.experts]:
        (spec,) = space.networks()
        bench.narrow(spec, hard_train, hard_val)
        own = [candidate for candidate in _search(session, space) if not candidate.diverged]
        experts += [choose(own)] if own else []
    return Choice(screen, tuple(experts), margin if experts else math.inf), candidates


def _search(session: Session[Workbench], space: Space) -> list[Candidate]:
    try:
        return strategies.grid(space, session.runner, hold=True)
    except OutOfTime:
        networks = space.networks()
        return [c for c in session.runner.so_far() if c.trials[0].part(NetworkSpec) in networks]


def _size(session: Session[Workbench], recipe: Recipe) -> Sizing:
    """How many experts, on what share of the photos, suit this machine and the time left."""
    bench = session.bench
    trained = bench.photos_for(recipe.screen.networks()[0])[0]
    total = len(trained) + len(bench.splits["val"]) + len(bench.splits["test"])
    cores = math.inf if compute_device().type == "cuda" else session.workers.slots
    photos = min(total, max(recipe.least_share * total, recipe.photos_per_core * cores))
    full = Sizing(experts=len(recipe.experts), share=photos / total)
    if math.isinf(session.deadline.left):
        return full

    sizing, pace = Sizing(), 0.0
    for count, space in enumerate(recipe.experts, 1):
        if session.deadline.left > count * _SECONDS_TO_TRAIN:
            pace += trunk_pace(session, space.networks()[0])[0]
        left = session.deadline.left - count * _SECONDS_TO_TRAIN
        affordable = min(photos, left / (_SPARE_TIME * pace)) if left > 0 else 0
        # A further expert is not worth shrinking the share below the preset's least.
        least = _FEWEST_WORTHWHILE if count == 1 else recipe.least_share * total
        if affordable < min(photos, least):
            break
        sizing = Sizing(experts=count, share=affordable / total)
    session.deadline.reached |= sizing != full
    return sizing


def _margin(doubt: Scores, share: float) -> float:
    return math.inf if share >= 1 else float(np.float32(np.quantile(doubt, share)))


def _chosen(photos: Sequence[Photo], indices: np.ndarray) -> list[Photo]:
    return [photos[index] for index in np.sort(indices)]
