"""Turn a camera's signals into stored events, and hand each change to all who wait for it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from av import FFmpegError

from gunspot.base.progress import log
from gunspot.media.boxes import Box
from gunspot.media.outputs import write_jpeg
from gunspot.media.text import encodable
from gunspot.runtime.detections import draw_boxes
from gunspot.watching.alarms import Sighting, Signal
from gunspot.watching.delivery.courier import Courier
from gunspot.watching.events import Change, Event, Message, Pixels, Snapshot
from gunspot.watching.sources import Source
from gunspot.watching.store import Store, StoreError


class Recorder:
    """A full or broken disk costs the record of an alarm, and never the alarm."""

    def __init__(
        self, store: Store, couriers: Sequence[Courier], listener: Callable[[Change], None]
    ) -> None:
        self._store, self._couriers, self._listener = store, couriers, listener
        self._open: dict[str, Event] = {}
        self._lock = threading.Lock()
        self.trouble: str | None = None
        """Why the last change could not be stored."""

    def adopt(self, source: Source) -> list[Event]:
        """The events that a killed process left open on this camera."""
        events = self._store.open_events(source.name)
        with self._lock:
            self._open |= {event.id: event for event in events}
        return events

    def record(
        self,
        source: Source,
        signal: Signal,
        epoch: float,
        start: float | None,
        *,
        test: bool = False,
    ) -> None:
        """Adding `epoch` to the signal's times gives Unix time. Its clock began at `start`.

        With no `start`, it ends what an earlier process began, which is no news to the listener.
        """
        with self._lock:
            self.trouble = None
            state = _state(signal, epoch)
            if signal.type == "new":
                before = Event(
                    id=signal.event,
                    camera=source.name,
                    source=encodable(source.shown),
                    start_time=round(signal.since + epoch, 3),
                    top_score=state["score"],
                    test=test,
                    **state,
                )
            else:
                before = self._with_verdict(self._open[signal.event])
            after = before.changed(
                **state,
                top_score=max(before.top_score, state["score"]),
                entered_zones=list(dict.fromkeys([*before.entered_zones, *signal.hit.zones])),
            )
            # A verdict is about the picture that the person saw.
            if signal.snapshot and after.verdict is None:
                with self.surviving():
                    after = self._pictured(after, signal.snapshot, epoch)
            self._open[after.id] = after
            if signal.type == "end":
                del self._open[after.id]
            self._send(Message(type=signal.type, before=before, after=after))
            if start is not None:
                self._listener(self._change(source, signal, after, start))

    def clip_is_ready(self, event: str) -> None:
        with self._lock, self.surviving():
            self._open[event] = self._open[event].changed(has_clip=True)
            self._store.save(self._open[event])

    def advice(self, source: Source, events: Sequence[str]) -> tuple[list[Box], list[str]]:
        """What people have said: the camera's mutes, and which of `events` are false."""
        try:
            mutes = [Box(*mute.box) for mute in self._store.mutes(source.name)]
            stored = filter(None, map(self._store.event, events))
            return mutes, [event.id for event in stored if event.false_positive]
        except StoreError:
            return [], []

    @contextmanager
    def surviving(self) -> Iterator[None]:
        try:
            yield
        except (StoreError, OSError, FFmpegError) as error:
            cause = getattr(error, "strerror", None)
            self.trouble = f"{self._store.folder}: {cause}." if cause else str(error)
            log.error("Alarms go out, but are not all stored. %s", self.trouble)

    def _with_verdict(self, event: Event) -> Event:
        with self.surviving():
            stored = self._store.event(event.id) or event
            return event.changed(verdict=stored.verdict, false_positive=stored.false_positive)
        return event

    def _pictured(self, event: Event, sighting: Sighting, epoch: float) -> Event:
        look, image = sighting.look, sighting.look.image
        assert image
        snapshot = Snapshot(
            frame_time=round(look.time + epoch, 3),
            score=round(sighting.hit.score, 4),
            box=_pixels(sighting.hit.box),
            boxes=[_pixels(hit.box) for hit in look.hits],
            width=image.width,
            height=image.height,
        )
        boxes = np.reshape([(*hit.box, hit.score) for hit in look.hits], (-1, 5))
        write_jpeg(self._store.frame(event.id, snapshot.frame_time), image)
        write_jpeg(self._store.snapshot(event.id), draw_boxes(image, boxes))
        top_score = max(event.top_score, snapshot.score)
        return event.changed(snapshot=snapshot, has_snapshot=True, top_score=top_score)

    def _send(self, message: Message) -> None:
        couriers = [courier for courier in self._couriers if message.type in courier.target.types]
        event, unsaved = message.after, True
        with self.surviving():
            self._store.save(event, message, [courier.target.key for courier in couriers])
            unsaved = False
            if (old := message.before.snapshot) and old != event.snapshot:
                self._store.frame(event.id, old.frame_time).unlink(missing_ok=True)
        for courier in couriers:
            courier.wake(message if unsaved else None)

    def _change(self, source: Source, signal: Signal, event: Event, start: float) -> Change:
        return Change(
            **event.model_dump(include={"id", "camera", "score", "top_score", "box", "test"}),
            type=signal.type,
            source=source.shown,
            time=round(max(signal.time - start, 0), 3),
            zones=event.current_zones,
            frame_time=event.frame_time,
            snapshot=str(self._store.snapshot(event.id)) if event.has_snapshot else None,
            clip=str(self._store.clip(event.id)) if event.has_clip else None,
        )


def _state(signal: Signal, epoch: float) -> dict[str, Any]:
    box, time = _pixels(signal.hit.box), round(signal.time + epoch, 3)
    return {
        "score": round(signal.hit.score, 4),
        "frame_time": time,
        "end_time": time if signal.type == "end" else None,
        "box": box,
        "area": int(Box(*box).area),
        "current_zones": list(signal.hit.zones),
    }


def _pixels(box: Box) -> Pixels:
    x1, y1, x2, y2 = map(round, box)
    return x1, y1, x2, y2
