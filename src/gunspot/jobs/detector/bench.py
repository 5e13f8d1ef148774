"""A run's photos, as pieces for a detector's scenes."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from gunspot.base.deadline import Deadline
from gunspot.base.workers import Workers
from gunspot.dataset.photos import Photo
from gunspot.jobs.detector.origin import Origin
from gunspot.jobs.detector.whole_photo import photos_to_learn_from
from gunspot.jobs.workbench import Bench
from gunspot.models.dense import detector_tail
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.models.tail import Tail
from gunspot.runtime.engine import Engine
from gunspot.search.stacking import Problem
from gunspot.train.detection import Finding
from gunspot.train.scenes.bank import Bank, fill_bank

_SCENES_PER_PHOTO = 4
_MOST_SCENES = 8192
_SECONDS_PER_SEARCHED_PHOTO = 0.035
_SECONDS_PER_WHOLE_PHOTO = 0.005
_SECONDS_TO_REPORT = 10.0


class SceneBench(Bench):
    def __init__(
        self,
        origin: Origin | None,
        teacher: Tail | None,
        photos: Iterable[Photo],
        workers: Workers,
        deadline: Deadline,
    ) -> None:
        super().__init__(photos, workers, deadline)
        self._origin, self._teacher = origin, teacher
        searched = len(self.splits["val"]) * (2 if origin else 1) + len(self.splits["test"])
        deadline.reserve = (
            _SECONDS_TO_REPORT
            + _SECONDS_PER_SEARCHED_PHOTO * searched
            + _SECONDS_PER_WHOLE_PHOTO * len(photos_to_learn_from(self.splits["train"]))
        )

    def check(self, spec: NetworkSpec) -> None:
        detector_tail(spec, HeadShape(width=8), 0)

    def problem(self, spec: NetworkSpec) -> Problem:
        def make_tail(shape: HeadShape, dropout: Sequence[float], seed: int) -> Tail:
            tail = detector_tail(spec, shape, seed)
            return self._origin.pass_on(tail) if self._origin else tail

        scenes = spec.scenes or min(_MOST_SCENES, _SCENES_PER_PHOTO * len(self.splits["train"]))
        task = Finding(*self._banks, scenes, self._teacher)
        return Problem(task, 0, make_tail, has_stages=True, heavy=True)

    def release(self) -> None:
        vars(self).pop("_banks", None)

    @cached_property
    def _banks(self) -> tuple[Bank, Bank]:
        origin = self._origin
        earlier = Engine(origin.model.graph) if origin and origin.is_detector else None
        return (
            fill_bank(self.splits["train"], "Cutting out training photos", earlier),
            fill_bank(self.splits["val"], "Cutting out validation photos"),
        )
