"""What the reader of a run's figures must be told."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from gunspot.base.deadline import Deadline
from gunspot.dataset.load import Dataset
from gunspot.dataset.photos import Photo
from gunspot.metrics.evaluation import Evaluation
from gunspot.metrics.rates import wilson_interval
from gunspot.report.summary import Notice
from gunspot.search.outcomes import Outcome
from gunspot.search.space import Space
from gunspot.train.trial import CHANCE, Trial

_FEW_TEST_PHOTOS = 30
_UNEVEN = 3
_MOSTLY_DISTINCT = 0.7
_FEW_SEQUENCES = 5

NO_BOXES = Notice(
    text="No photo has a box, so this model is a classifier. `detect` gives one coarse box from "
    "its map, and it will not find small guns. Put YOLO label files beside the photos "
    "for a detector."
)


def data_notices(dataset: Dataset, synthetic: bool) -> Iterator[Notice]:
    if synthetic:
        yield Notice(
            text="These figures come from synthetic pictures that gunspot drew itself. "
            "They say nothing about real photos.",
            severe=True,
        )
    for shortcut in dataset.shortcuts:
        if shortcut.severity != "none":
            yield Notice(text=f"Shortcut: {shortcut.message}", severe=shortcut.severity == "severe")
    tested = Counter(photo.positive for photo in dataset.photos if photo.split == "test")
    if min(tested.values()) < _FEW_TEST_PHOTOS:
        yield Notice(
            text=f"The test split has only {tested[True]} photo(s) with a handgun and "
            f"{tested[False]} without. Read the intervals, and add photos if you can."
        )
    if max(tested.values()) > _UNEVEN * min(tested.values()):
        yield Notice(
            text=f"The classes are unbalanced: always giving the same answer would score "
            f"{max(tested.values()) / tested.total():.0%}. Judge by recall and false alarms. "
            "Training and selection weighed both classes equally."
        )
    labels: dict[str, set[bool]] = defaultdict(set)
    for photo in dataset.photos:
        labels[photo.digest].add(photo.positive)
    if both := [photo.name for photo in dataset.photos if len(labels[photo.digest]) > 1]:
        yield Notice(
            text=f"{len(both)} files, such as {both[0]}, are filed under both classes. "
            "`gunspot data review` can settle them."
        )
    yield from _set_aside_notices(dataset)


def detector_notices(dataset: Dataset) -> Iterator[Notice]:
    tested = [photo for photo in dataset.photos if photo.split == "test"]
    if all(photo.positive for photo in tested):
        yield Notice(
            text="Every test image shows a gun, so a model that finds any hand would score well. "
            "Add images of people with no gun.",
            severe=True,
        )
    if 0 < (scenes := len({photo.group for photo in tested if photo.frame})) < _FEW_SEQUENCES:
        yield Notice(text=f"The test frames come from only {scenes} sequence(s), and say little.")
    yield from _set_aside_notices(dataset)


def _set_aside_notices(dataset: Dataset) -> Iterator[Notice]:
    if dataset.set_aside:
        yield Notice(
            text=f"{len(dataset.set_aside)} file(s) were set aside. The report lists them."
        )


def result_notices(test: Evaluation, test_photos: Sequence[Photo]) -> Iterator[Notice]:
    groups = len({photo.group for photo in test_photos})
    if groups < _MOSTLY_DISTINCT * len(test_photos):
        low, high = wilson_interval((test.accuracy or 0) * groups, groups)
        yield Notice(
            text=f"The {len(test_photos)} test photos show only {groups} different scenes, "
            "so the intervals are too narrow. Counting each scene once, accuracy lies "
            f"between {low:.1%} and {high:.1%}.",
            severe=True,
        )
    if test.intervals["auc"][0] <= CHANCE:
        yield Notice(text="The test split does not show that this model beats chance.", severe=True)


def time_notices(deadline: Deadline) -> Iterator[Notice]:
    if deadline.reached:
        yield Notice(text="The time limit cut the search short. This is the best model by then.")


def search_notices(
    space: Space | None, winner: Trial, history: Sequence[Outcome]
) -> Iterator[Notice]:
    if space and (edges := space.edges(winner)):
        values = " and ".join(f"{name} = {getattr(winner, name):g}" for name in edges)
        yield Notice(
            text=f"The winner lies on the edge of the search space, at {values}. "
            "A better value may lie beyond it: widen the [space] table of a --config file."
        )
    if diverged := sum(outcome.curves.diverged for outcome in history):
        yield Notice(text=f"{diverged} trial(s) diverged and could not win.")
    deep = (o.trial for o in history if o.trial.layers or o.trial.unfrozen)
    if any(trial.optimizer == "ftrl" for trial in deep):
        yield Notice(
            text="As in Keras, Ftrl erases the initial weights at its first step, pretrained ones "
            "too. Its trials may stay near chance, most of all at low rates."
        )
