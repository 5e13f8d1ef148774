"""Carry one target's messages from the outbox, in order, until each has arrived."""

import threading
import time
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from types import TracebackType

from gunspot.base.progress import log
from gunspot.watching.events import Message
from gunspot.watching.store import Store, StoreError

_FIRST_RETRY, _LONGEST_RETRY = 0.25, 10.0
_SECONDS_TO_FINISH = 5.0
_TRIES_WHEN_REFUSED = 5
_MOST_UNSAVED = 3000


class Undelivered(Exception):
    """Its text holds no secret."""


class Refused(Undelivered):
    """The target works, and will not take this one message."""


class Target:
    key: str
    """Its name in the outbox. It must outlive a restart, and a corrected password."""
    name: str
    types: Collection[str] = ("new", "update", "end")

    def send(self, message: Message) -> None:
        """Return once it has arrived, or raise `Undelivered`."""
        raise NotImplementedError

    def open(self, store: Store) -> None: ...

    def close(self) -> None: ...

    def camera_is(self, camera: str, *, online: bool) -> None: ...

    @property
    def trouble(self) -> str | None:
        """What it knows to be wrong, even with nothing to send."""
        return None


class Courier:
    def __init__(self, target: Target, store: Store) -> None:
        self.target, self._store = target, store
        self._unsaved: deque[Message] = deque(maxlen=_MOST_UNSAVED)
        self._sent = 0
        """The last number that arrived, in case the disk is too full to strike it off."""
        self._failure: str | None = None
        self._wanted, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> None:
        self.target.open(self._store)
        self._thread.start()

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        while self._next() and time.monotonic() < deadline:
            time.sleep(0.02)
        if self._next():
            log.warning("%s has messages that wait for the next start.", self.target.name)
        self._closing.set()
        self._wanted.set()
        self._thread.join(1)
        self.target.close()

    @property
    def trouble(self) -> str | None:
        return self._failure or self.target.trouble

    @property
    def backlog(self) -> int:
        return self._store.backlog(self.target.key) + len(self._unsaved)

    def wake(self, unsaved: Message | None = None) -> None:
        if unsaved:
            self._unsaved.append(unsaved)
        self._wanted.set()

    def _next(self) -> tuple[int | None, Message] | None:
        with suppress(StoreError):
            if waiting := self._store.waiting(self.target.key, self._sent):
                return waiting
        with suppress(IndexError):
            return None, self._unsaved[0]
        return None

    def _run(self) -> None:
        tries = 0
        while not self._closing.is_set():
            self._wanted.clear()
            if (waiting := self._next()) is None:
                self._wanted.wait(_LONGEST_RETRY)
            elif self._try(waiting[1], tries := tries + 1):
                tries = 0
                self._strike_off(waiting[0])
            else:
                self._closing.wait(min(_FIRST_RETRY * 2 ** min(tries - 1, 10), _LONGEST_RETRY))

    def _try(self, message: Message, tries: int) -> bool:
        """Whether the message is done with."""
        name = self.target.name
        try:
            self.target.send(message)
        except Undelivered as error:
            if self._failure != str(error):
                log.warning("%s does not take messages, so they wait: %s.", name, error)
            self._failure = str(error)
            # It would hold up every later alarm for ever.
            if gave_up := isinstance(error, Refused) and tries >= _TRIES_WHEN_REFUSED:
                log.error("%s refuses a message of event %s for good.", name, message.after.id)
            return gave_up
        if self._failure:
            log.info("%s takes messages again.", name)
        self._failure = None
        return True

    def _strike_off(self, number: int | None) -> None:
        if number is None:
            self._unsaved.popleft()
            return
        self._sent = number
        with suppress(StoreError):
            self._store.delivered(number)
