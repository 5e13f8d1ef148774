"""How a model's work is spread over the cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gunspot.base.parallel import core_count, map_ordered
from gunspot.base.progress import track
from gunspot.runtime.engine import Engine

Item = TypeVar("Item")
Read = TypeVar("Read")
Result = TypeVar("Result")

_PHOTOS_PER_CORE = 8
_EVEN_ENOUGH = 0.8


def keep_busy(photos: int) -> bool:
    """Whether so many leave no core idle for long, if each takes one."""
    return photos >= 2 * core_count()


class Cores:
    """They do most with a picture each. Only where there are too few do they share one."""

    def __init__(self, graph: bytes, sharing: int) -> None:
        self._graph = graph
        self.together = Engine(graph, sharing)
        self._apart = self.together if sharing == 1 else None

    def apart(self) -> Engine:
        """For one core, on each of many threads. It takes as long to start as several photos do."""
        self._apart = self._apart or Engine(self._graph)
        return self._apart

    def each(
        self,
        items: Sequence[Item],
        read: Callable[[Item], Read],
        work: Callable[[Engine, Read], Result],
    ) -> Iterator[Result]:
        cores = core_count()
        if len(items) >= (2 if self.together.threads == 1 else _PHOTOS_PER_CORE * cores):
            engine = self.apart()
            results = map_ordered(lambda item: work(engine, read(item)), items)
            yield from track(results, "Scoring", len(items))
            return
        for start in range(0, len(items), cores):
            some = items[start : start + cores]
            for content in list(map_ordered(read, some) if len(some) > 1 else map(read, some)):
                yield work(self.together, content)

    def run_all(self, engine: Engine, views: Sequence[NDArray[np.uint8]]) -> Iterator[NDArray[Any]]:
        """The parts of one picture, on the cores that `engine` has."""
        sizes, cores = [view.size for view in views], engine.threads
        if cores == 1 or sum(sizes) < _EVEN_ENOUGH * cores * max(sizes, default=1):
            return map(engine, views)
        return map_ordered(self.apart(), views, cores)
