"""/health and /metrics."""

from collections.abc import Iterator
from typing import Literal

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector
from prometheus_client import generate_latest as exposition
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gunspot.watching.events import Record
from gunspot.watching.station import Station

_COUNTED = {
    "frames": "Frames received.",
    "looks": "Frames that got a look.",
    "scans": "Looks that searched all motion.",
    "dropped": "Frames that were due a look and got none.",
    "alarms": "Alarms raised, without tests.",
}


class Health(Record):
    status: Literal["ok", "degraded"]
    problems: list[str]


class _Readings(Collector):
    def __init__(self, station: Station) -> None:
        self._station = station

    def collect(self) -> Iterator[Metric]:
        cameras = [camera.status for camera in self._station.cameras.values()]
        for name, text in _COUNTED.items():
            counter = CounterMetricFamily(f"gunspot_{name}", text, labels=["camera"])
            for camera in cameras:
                counter.add_metric([camera.name], getattr(camera, name))
            yield counter
        up = GaugeMetricFamily("gunspot_camera_up", "1 while frames arrive.", labels=["camera"])
        lag = GaugeMetricFamily("gunspot_lag_seconds", "Age of the last look.", labels=["camera"])
        for camera in cameras:
            up.add_metric([camera.name], camera.state in ("online", "disarmed"))
            lag.add_metric([camera.name], camera.lag)
        waiting = GaugeMetricFamily("gunspot_undelivered", "Messages waiting.", labels=["target"])
        for courier in self._station.couriers:
            waiting.add_metric([courier.target.key], courier.backlog)
        yield from (up, lag, waiting)


def monitoring_routes(station: Station, registry: CollectorRegistry) -> APIRouter:
    router = APIRouter(tags=["Monitoring"])
    registry.register(_Readings(station))
    ProcessCollector(registry=registry)

    @router.get("/health", responses={503: {"model": Health}})
    async def health(response: Response) -> Health:
        """503 while a camera, a broker, a webhook or the disk has a problem."""
        cameras = [camera.status for camera in station.cameras.values()]
        problems = [
            *(
                f"{camera.name} is {camera.state}. {camera.error}"
                for camera in cameras
                if camera.error
            ),
            *(f"{c.target.name}: {c.trouble}." for c in station.couriers if c.trouble),
            *filter(None, [station.recorder.trouble]),
        ]
        response.status_code = 503 if problems else 200
        return Health(status="degraded" if problems else "ok", problems=problems)

    @router.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(exposition(registry), media_type=CONTENT_TYPE_LATEST)

    return router
