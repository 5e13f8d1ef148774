"""Workers on a Ray cluster. All they need travels with each call, so no disk is shared."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from gunspot.base.errors import GunspotError
from gunspot.base.progress import log
from gunspot.base.workers import Result, Threads, Workers
from gunspot.models.device import compute_device

_RETRIES = 10


def start_workers(ray_address: str | None) -> Workers:
    return Threads() if ray_address is None else RayWorkers(ray_address)


class RayWorkers:
    """Ray Core as a map. The driver alone holds the cache, the journal and the checkpoints.

    Work is a pure function of its arguments, so Ray simply runs it again when a worker dies.
    """

    remote = True

    def __init__(self, address: str) -> None:
        import ray

        self._ray = ray
        self._connected_here = not ray.is_initialized()
        try:
            ray.init(
                address, ignore_reinit_error=True, logging_level=logging.ERROR, log_to_driver=False
            )
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise GunspotError(f"Cannot join the Ray cluster at {address}: {error}") from error
        on_gpus = compute_device().type == "cuda" and "GPU" in ray.cluster_resources()
        self.slots = max(1, int(ray.cluster_resources().get("GPU" if on_gpus else "CPU", 0)))
        self._call = ray.remote(num_cpus=1, num_gpus=int(on_gpus), max_retries=_RETRIES)(_call)
        log.info("Ray: %d workers on %d nodes", self.slots, sum(n["Alive"] for n in ray.nodes()))

    def share(self, value: Any) -> Any:
        return self._ray.put(value)

    def submit(self, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        reference = self._call.remote(work, *arguments)
        result: Future[Result] = Future()

        def pass_on(done: Future[Result], held: object = reference) -> None:
            error = done.exception()
            cause = getattr(error, "cause", None)
            if error is None:
                result.set_result(done.result())
            elif isinstance(cause, GunspotError):
                result.set_exception(cause)
            else:
                result.set_exception(
                    GunspotError(f"Work on the Ray cluster failed: {cause or error}")
                )

        reference.future().add_done_callback(pass_on)
        return result

    def close(self) -> None:
        if self._connected_here:
            self._ray.shutdown()


def _call(work: Callable[..., Result], *arguments: Any) -> Result:
    return work(*arguments)
