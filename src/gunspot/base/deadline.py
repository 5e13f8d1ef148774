"""A time limit that long work consults."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(Exception):
    """Ends a search, which then goes on with the best that it has."""


class Deadline:
    def __init__(self, seconds: float | None = None) -> None:
        self._end = time.monotonic() + (math.inf if seconds is None else seconds)
        self.reserve = 0.0
        """Seconds held back for what must follow the search."""
        self.armed = False
        """Until there is a first model to fall back on, the work goes on whatever the time."""
        self.reached = False

    @property
    def left(self) -> float:
        return self._end - self.reserve - time.monotonic()

    @property
    def passed(self) -> bool:
        return self.armed and self.left <= 0

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """For work without which there would be no model."""
        end, self._end = self._end, math.inf
        try:
            yield
        finally:
            self._end = end

    def check(self) -> None:
        if self.passed:
            self.reached = True
            raise OutOfTime
