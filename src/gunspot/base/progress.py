"""Messages and progress with the time left, on standard error."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")
Advance = Callable[[float], None]

log = logging.getLogger("gunspot")
"""Progress shows when this logger is set to INFO, as the command line sets it."""

_SECONDS_BETWEEN_LINES = 15


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def progress(title: str, total: float) -> Iterator[Advance]:
    """Yield a function that any thread calls with the amount of work it has just done."""
    # One bar at a time can own the screen, so work in the background writes lines.
    in_front = threading.current_thread() is threading.main_thread()
    if not (total and in_front and log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield _line_writer(title, total)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True, soft_wrap=True),
        redirect_stdout=sys.stdout.isatty(),  # Results bound for the same screen go above the bar.
        transient=True,
        speed_estimate_period=3600,  # Trainings report seldom.
    ) as bar:
        task = bar.add_task(escape(title), total=total)
        yield lambda amount: bar.advance(task, amount)


def track(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    with progress(title, total) as advance:
        for item in items:
            yield item
            advance(1)


def _line_writer(title: str, total: float) -> Advance:
    """Progress for a log file: a plain line now and then."""
    started = written = time.monotonic()
    done = 0.0
    lock = threading.Lock()

    def advance(amount: float) -> None:
        nonlocal done, written
        with lock:
            done += amount
            now = time.monotonic()
            if 0 < done < total and now - written >= _SECONDS_BETWEEN_LINES:
                written = now
                left = (now - started) * (total - done) / done
                log.info("%s: %.0f%%, %s left", title, 100 * done / total, clock(left))

    return advance
