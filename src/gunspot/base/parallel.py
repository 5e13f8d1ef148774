"""Ordered, bounded work on threads. Decoders and engines release the GIL while they compute."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUED_PER_WORKER = 4


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ordered(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Like `map`, on threads. It runs only a few items ahead, so memory stays flat."""
    workers = workers or core_count()
    pool = ThreadPoolExecutor(workers)
    try:
        yield from in_order((pool.submit(work, item) for item in items), workers)
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """`items`, none of which is None, made on another thread up to `count` before their turn."""
    source, pool = iter(items), ThreadPoolExecutor(1)

    def take() -> Item | None:
        return next(source, None)

    try:
        pending = deque(pool.submit(take) for _ in range(count))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(take))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(futures: Iterable[Future[Result]], workers: int) -> Iterator[Result]:
    """The results of lazily submitted work, with just enough queued to keep `workers` busy."""
    pending: deque[Future[Result]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > workers * _QUEUED_PER_WORKER:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
