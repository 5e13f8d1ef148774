"""Everything that runs at a site: the cameras, the store and the couriers."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from types import TracebackType
from typing import Self

from filelock import FileLock, Timeout

from gunspot.base.errors import GunspotError
from gunspot.base.files import AnyPath
from gunspot.base.parallel import core_count
from gunspot.base.progress import log
from gunspot.runtime.model import ModelSource, load
from gunspot.watching.camera import Camera, Shared, Status
from gunspot.watching.config import SiteConfig
from gunspot.watching.delivery.courier import Courier, Target
from gunspot.watching.delivery.webhook import Webhook
from gunspot.watching.events import Change
from gunspot.watching.labelling import Labelling
from gunspot.watching.recorder import Recorder
from gunspot.watching.sources import Source, gather_sources
from gunspot.watching.store import Store

_BETWEEN_PRUNINGS = 30.0


class Station:
    """It is checked when it is made, and runs inside a `with` block."""

    def __init__(
        self,
        named: Iterable[AnyPath],
        model: ModelSource,
        config: SiteConfig,
        listener: Callable[[Change], None],
        *,
        shared_cores: bool = False,
    ) -> None:
        self.config, self._listener = config, listener
        self.sources = gather_sources(named, config)
        self._targets: list[Target] = list(map(Webhook, config.webhooks))
        if config.mqtt:
            from gunspot.watching.delivery.mqtt import Broker

            names = [source.name for source in self.sources]
            self._targets.append(Broker(config.mqtt, config.path(config.mqtt.ca_file), names))
        # One recording has nothing to run beside it, so all cores share each look.
        alone = [source.kind for source in self.sources] == ["file"] and not shared_cores
        self.model = load(config.model if model is None else model, cores=None if alone else 1)
        if self.sources:
            self.model.check_boxes()
        self.stopping = threading.Event()
        self.cameras: dict[str, Camera] = {}
        self._running: list[Future[None]] = []

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        self._stack.close()

    def wait(self, seconds: float) -> bool:
        """Whether all cameras are done. A camera's crash is raised here."""
        done, running = wait(self._running, seconds, "FIRST_EXCEPTION")
        for camera in done:
            camera.result()
        return not running

    def _start(self, stack: ExitStack) -> None:
        self.store = Store(self.config.folder)
        stack.callback(self.store.close)
        self.labelling = Labelling(self.store)
        owned = [source for source in self.sources if self._claim(source, stack)]
        self.couriers = [Courier(target, self.store) for target in self._targets]
        self.recorder = Recorder(self.store, self.couriers, self._listener)
        for courier in self.couriers:
            stack.enter_context(courier)

        def pool(threads: int) -> ThreadPoolExecutor:
            return stack.enter_context(ThreadPoolExecutor(threads))

        stack.callback(self._prune)
        searchers, writer = pool(core_count()), pool(1)
        shared = Shared(
            self.model, self.store, self.recorder, searchers, writer, self._tell, self.stopping
        )
        self.cameras = {s.name: Camera(s, self._threshold(s), shared) for s in self.sources}
        for source in owned:
            self.cameras[source.name].take_over()
        self._recordings, self._live = pool(core_count()), pool(len(self.sources) + 1)
        stack.callback(self.stopping.set)
        self._live.submit(self._keep_pruning)

    def watch(self) -> None:
        self._running = [
            (self._recordings if camera.source.kind == "file" else self._live).submit(camera.run)
            for camera in self.cameras.values()
        ]

    def _claim(self, source: Source, stack: ExitStack) -> bool:
        """Two processes on one live camera would raise each alarm twice."""
        if (
            source.kind == "file"
            and len(self.sources) > 1
            and not self.store.open_events(source.name)
        ):
            return False  # A folder of recordings must not hold a file open for each.
        try:
            lock = FileLock(self.store.folder / "locks" / source.name, thread_local=False)
            stack.enter_context(lock.acquire(blocking=False))
        except Timeout:
            if source.kind != "file":
                raise GunspotError(
                    f"Another gunspot process is watching {source.name} for {self.store.folder}."
                ) from None
            return False
        return True

    def _threshold(self, source: Source) -> float:
        calibrated = self.store.threshold(self.model.digest, source.name)
        return source.settings.threshold or calibrated or self.model.card.box_threshold

    def _tell(self, status: Status) -> None:
        for target in self._targets:
            target.camera_is(status.name, online=status.state in ("online", "disarmed"))

    def _keep_pruning(self) -> None:
        self._prune()
        while not self.stopping.wait(_BETWEEN_PRUNINGS):
            self._prune()

    def _prune(self) -> None:
        try:
            self.store.prune(self.config.max_days, self.config.max_gigabytes * 1e9)
            self.labelling.prune(self.config.max_days)
        except (GunspotError, OSError) as error:
            log.error("Old events cannot be deleted. %s", error)
