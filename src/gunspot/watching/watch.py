"""`gunspot watch`."""

import queue
from collections.abc import Iterable, Iterator

from gunspot.base.errors import UsageError
from gunspot.base.files import AnyPath, one_or_more
from gunspot.runtime.model import ModelSource
from gunspot.watching.camera import Status
from gunspot.watching.config import SiteConfig, read_config
from gunspot.watching.events import Change
from gunspot.watching.station import Station

_POLL = 0.02


class Watch:
    """Iterate over it, once, for the changes of events. Leaving the loop stops it."""

    def __init__(
        self, sources: Iterable[AnyPath], model: ModelSource, config: SiteConfig, test_alarm: bool
    ) -> None:
        self._changes: queue.SimpleQueue[Change] = queue.SimpleQueue()
        self._station = Station(sources, model, config, self._changes.put)
        self._test_alarm = test_alarm

    def __iter__(self) -> Iterator[Change]:
        with self._station as station:
            if self._test_alarm:
                next(iter(station.cameras.values())).test_alarm()
            station.watch()
            while not station.wait(_POLL):
                yield from self._ready()
            yield from self._ready()

    def stop(self) -> None:
        """End the open events, and then the loop. Any thread or signal handler may call this."""
        self._station.stopping.set()

    @property
    def cameras(self) -> list[Status]:
        return [camera.status for camera in self._station.cameras.values()]

    def _ready(self) -> Iterator[Change]:
        while not self._changes.empty():
            yield self._changes.get()


def watch(
    sources: AnyPath | Iterable[AnyPath] = (),
    model: ModelSource = None,
    *,
    config: AnyPath | None = None,
    site: AnyPath | None = None,
    threshold: float | None = None,
    test_alarm: bool = False,
) -> Watch:
    """Watch video files, streams and webcams, and the cameras of a `config` file."""
    named = one_or_more(sources)
    settings = read_config(config, site, threshold)
    if not named and not settings.cameras:
        raise UsageError("Name a video, a stream or a webcam, or a --config with [cameras.NAME].")
    return Watch(named, model, settings, test_alarm)
