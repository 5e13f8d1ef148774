"""One source, from its frames to its events. Reading never waits for a look at a live frame."""

import secrets
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from av import FFmpegError

from gunspot.base.errors import GunspotError
from gunspot.base.progress import log
from gunspot.media.boxes import Box
from gunspot.media.text import encodable
from gunspot.media.video import Frame, VideoError
from gunspot.runtime.model import Model
from gunspot.watching.alarms import Hit, Look, Sighting, Signal
from gunspot.watching.clips import Clips, write_clip
from gunspot.watching.feed import SILENCE, Feed
from gunspot.watching.lookout import Lookout
from gunspot.watching.recorder import Recorder
from gunspot.watching.schedule import Period, is_armed
from gunspot.watching.sources import Source
from gunspot.watching.store import Store

State = Literal["connecting", "online", "disarmed", "offline", "ended", "failed"]

_FIRST_RETRY, _LONGEST_RETRY = 0.5, 15.0
_TICK = 0.2
_RESUMED_WITHIN = 60.0
_TEST_SECONDS = 3.0
_BETWEEN_WARNINGS = 600.0
_SLOW = 1.0


@dataclass
class Status:
    name: str
    source: str
    threshold: float
    state: State = "connecting"
    error: str | None = None
    frames: int = 0
    looks: int = 0
    scans: int = 0
    """Looks that searched all motion."""
    dropped: int = 0
    """Frames that were due a look, and passed while the cores were busy."""
    lag: float = 0.0
    """The age of the last live frame when its look was done, in seconds."""
    worst_lag: float = 0.0
    alarms: int = 0
    open_events: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Shared:
    """What all cameras of a process use."""

    model: Model
    store: Store
    recorder: Recorder
    searchers: Executor
    writer: Executor
    on_state: Callable[[Status], None]
    stopping: threading.Event


class Camera:
    def __init__(self, source: Source, threshold: float, shared: Shared) -> None:
        self.source, self._shared = source, shared
        self.status = Status(source.name, encodable(source.shown), threshold)
        self.newest: Frame | None = None
        self._lookout = Lookout(shared.model, source.settings, threshold)
        self._clips = Clips(shared.writer, self._save_clip)
        armed = source.settings.armed
        self._periods = None if armed is None else [Period.parse(text) for text in armed]
        self._live = source.kind != "file"
        self._started, self._started_at = time.monotonic(), time.time()
        self._heard, self._warned = self._started, -_BETWEEN_WARNINGS
        self._lock = threading.RLock()
        """Of the alarms."""
        self._looking: Future[None] | None = None
        self._tests: list[Signal] = []

    def take_over(self) -> None:
        """Carry on the events that a killed process left open, under their ids, or end them."""
        for event in self._shared.recorder.adopt(self.source):
            hit = Hit(Box(*event.box), event.top_score, tuple(event.current_zones))
            seen = event.frame_time - self._epoch
            if self._live and not event.test and time.time() - event.frame_time < _RESUMED_WITHIN:
                self._lookout.alarms.resume(event.id, hit, seen, time.monotonic())
            else:
                self._shared.recorder.record(
                    self.source, Signal("end", event.id, seen, hit), self._epoch, None
                )

    def run(self) -> None:
        """Until a recording ends, or the watch is stopped."""
        try:
            self._watch()
        finally:
            if self._looking:
                self._looking.exception()
            with self._lock:
                self._pass_on([*self._lookout.alarms.expire(), *self._tests])
                self._tests = []

    def test_alarm(self) -> str:
        """An event that goes the whole way, marked as a test. Returns its id."""
        with self._lock:
            if self.status.state in ("ended", "failed"):
                raise GunspotError(f"{self.source.name} is no longer watched.")
            frame, event, hit = self.newest, secrets.token_hex(8), Hit(Box(0, 0, 0, 0), 1.0)
            now = self._now
            picture = Sighting(Look(now, 0, (), frame.image()), hit) if frame else None
            self._pass_on([Signal("new", event, now, hit, picture, now)], test=True)
            self._tests.append(Signal("end", event, now + _TEST_SECONDS, hit))
        return event

    def _watch(self) -> None:
        wait = _FIRST_RETRY
        while not self._shared.stopping.is_set():
            began = time.monotonic()
            try:
                self._follow(Feed(self.source))
            except (VideoError, FFmpegError) as error:
                unusable = f"{self.source.shown}: its pictures cannot be converted."
                cause = str(error) if isinstance(error, VideoError) else unusable
                self._set_state("offline" if self._live else "failed", encodable(cause))
            else:
                self._set_state("ended")
            if self.status.state != "offline":
                return
            lasted = self._heard - began > SILENCE
            wait = _FIRST_RETRY if lasted else min(2 * wait, _LONGEST_RETRY)
            retry = time.monotonic() + wait
            while time.monotonic() < retry and not self._shared.stopping.wait(_TICK):
                self._tick()

    def _follow(self, feed: Feed) -> None:
        """The watchdog. FFmpeg's own timeouts have failed before, so a stuck reader is left."""
        done: Future[None] = Future()

        def read() -> None:
            try:
                self._read(feed)
            except BaseException as error:
                done.set_exception(error)
            else:
                done.set_result(None)

        began, reader = time.monotonic(), threading.Thread(target=read, daemon=True)
        reader.start()
        try:
            while not self._shared.stopping.is_set():
                reader.join(_TICK)
                if done.done():
                    return done.result()
                self._tick()
                if feed.live and time.monotonic() - max(self._heard, began + 2) > SILENCE:
                    raise VideoError(f"{self.source.shown}: it sends no pictures.")
        finally:
            feed.abandoned.set()
            reader.join(1 if feed.live else None)
        return None

    def _read(self, feed: Feed) -> None:
        with self._lock:
            self._lookout.attention.forget()
        for frame in feed.frames():
            if feed.abandoned.is_set():
                return
            self._live, self._heard = feed.live, time.monotonic()
            self.status.frames += 1 + feed.skipped
            self.status.dropped, feed.skipped = self.status.dropped + feed.skipped, 0
            self._clips.add(frame)
            self.newest = frame
            armed = not feed.live or is_armed(self._periods, datetime.now())
            self._set_state("online" if armed else "disarmed")
            if armed:
                self._offer(frame)

    def _offer(self, frame: Frame) -> None:
        if self._looking and not self._looking.done():
            self.status.dropped += not self._looking.running() or self._lookout.is_due(frame.time)
            return
        if self._looking:
            finished, self._looking = self._looking, None
            finished.result()
        if not self._lookout.is_due(frame.time):
            return
        if self._live:
            self._looking = self._shared.searchers.submit(self._look)
        else:
            self._look()

    def _look(self) -> None:
        with self._lock:
            frame, alarms, status = self.newest, self._lookout.alarms, self.status
            assert frame
            if self._shared.stopping.is_set():
                return
            mutes, dismissed = self._shared.recorder.advice(self.source, alarms.open_events)
            self._pass_on(alarms.see(self._lookout.look(frame, mutes, live=self._live), dismissed))
            status.looks, status.scans = status.looks + 1, self._lookout.scans
        if self._live:
            status.lag = round(time.monotonic() - frame.time, 3)
            status.worst_lag = max(status.worst_lag, status.lag)
            if status.lag > _SLOW and frame.time - self._warned > _BETWEEN_WARNINGS:
                self._warned = frame.time
                log.warning("%s is %.1f s behind: the cores are too busy.", status.name, status.lag)

    def _tick(self) -> None:
        """End what has run out. While frames are searched, their times do that."""
        if not self._tests and (self.status.state == "online" or not self._live):
            return
        with self._lock:
            if self._live and self.status.state != "online":
                self._pass_on(self._lookout.alarms.expire(time.monotonic()))
            while self._tests and self._tests[0].time <= self._now:
                self._pass_on([self._tests.pop(0)])

    def _pass_on(self, signals: Iterable[Signal], *, test: bool = False) -> None:
        for signal in signals:
            if signal.type == "new":
                self.status.alarms += not test
                self.status.open_events = [*self.status.open_events, signal.event]
                self._clips.start(signal.event, signal.time)
            elif signal.type == "end":
                self.status.open_events = [e for e in self.status.open_events if e != signal.event]
                self._clips.finish(signal.event)
            start = self._started if self._live else 0
            self._shared.recorder.record(self.source, signal, self._epoch, start, test=test)

    def _save_clip(self, event: str, frames: list[Frame]) -> None:
        with self._shared.recorder.surviving():
            write_clip(self._shared.store.clip(event), frames)
            self._shared.recorder.clip_is_ready(event)

    def _set_state(self, state: State, error: str | None = None) -> None:
        status = self.status
        if (state, error) == (status.state, status.error):
            return
        if state == "offline":
            log.warning("%s is offline, and will be tried again. %s", status.name, error)
        elif state == "failed":
            log.error("%s", error)
        elif self._live and state != "ended":
            log.info("%s is %s.", status.name, state)
        status.state, status.error = state, error
        self._shared.on_state(status)

    @property
    def _now(self) -> float:
        return time.monotonic() if self._live else self.newest.time if self.newest else 0.0

    @property
    def _epoch(self) -> float:
        """Read each time, since a small computer sets its clock only once it has a network."""
        return time.time() - time.monotonic() if self._live else self._started_at
