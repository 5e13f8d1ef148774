import itertools
import logging
import threading
from concurrent.futures import CancelledError

import pytest

from gunspot.base import progress
from gunspot.base.parallel import map_ordered, read_ahead
from gunspot.base.workers import Threads, stop_if_cancelled


def test_results_keep_their_order_and_input_is_read_lazily():
    source = itertools.count()
    assert list(itertools.islice(map_ordered(lambda n: n * n, source, 2), 5)) == [0, 1, 4, 9, 16]
    assert next(source) < 20


def test_closing_stops_work_that_has_begun():
    workers, begun = Threads(), threading.Event()

    def endless():
        while True:
            begun.set()
            stop_if_cancelled()

    future = workers.submit(endless)
    begun.wait()
    workers.close()
    assert isinstance(future.exception(), CancelledError)


def test_progress_tells_the_time_left(monkeypatch, caplog):
    clock = iter([0, 30])
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    monkeypatch.setattr(progress.log, "handlers", [caplog.handler])
    with caplog.at_level(logging.INFO, "gunspot"), progress.progress("Work", 4) as advance:
        advance(1)
    assert "Work: 25%, 0:01:30 left" in caplog.text


def test_reading_ahead_keeps_the_order_stays_bounded_and_fails_in_its_turn():
    made = []

    def numbers():
        for number in range(20):
            made.append(number)
            yield number
        raise ValueError("damaged")

    taken = []
    with pytest.raises(ValueError, match="damaged"):
        for number in read_ahead(numbers(), 3):
            taken.append(number)
            assert len(made) <= len(taken) + 3
    assert taken == list(range(20))
    assert list(read_ahead([0, 1], 5)) == [0, 1]
