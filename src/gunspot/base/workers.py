"""Where long pieces of work run: threads here, or the nodes of a cluster."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from gunspot.base.parallel import core_count

Result = TypeVar("Result")

_this_thread = threading.local()


class Workers(Protocol):
    slots: int
    """How many pieces of work run at once."""
    remote: bool

    def share(self, value: Any) -> Any:
        """A handle to pass to `submit` in place of a large value that many calls need."""

    def submit(self, work: Callable[..., Result], *arguments: Any) -> Future[Result]: ...

    def close(self) -> None:
        """Cancel what has not finished."""


class Threads:
    """One thread per core. Each doing its own photo or trial beats all sharing one."""

    remote = False

    def __init__(self) -> None:
        self.slots = core_count()
        self._closed = threading.Event()
        self._pool = ThreadPoolExecutor(
            self.slots, initializer=setattr, initargs=(_this_thread, "closed", self._closed)
        )

    def share(self, value: Any) -> Any:
        return value

    def submit(self, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self._pool.submit(work, *arguments)

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)


def stop_if_cancelled() -> None:
    """Long work calls this often, so that Ctrl-C need not wait for it to end."""
    closed = getattr(_this_thread, "closed", None)
    if closed and closed.is_set():
        raise CancelledError
