"""Put the routes and the page together, and run them beside the cameras."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CollectorRegistry

from gunspot.base.files import AnyPath, one_or_more
from gunspot.base.parallel import core_count
from gunspot.base.progress import log
from gunspot.runtime.model import ModelSource
from gunspot.watching.addresses import from_environment
from gunspot.watching.config import read_config
from gunspot.watching.events import Change
from gunspot.watching.server.cameras import camera_routes
from gunspot.watching.server.monitoring import monitoring_routes
from gunspot.watching.server.reviewing import event_routes
from gunspot.watching.server.scoring import scoring_routes
from gunspot.watching.station import Station
from gunspot.web.login import Login
from gunspot.web.server import Server, create_app

_STATIC = Path(__file__).with_name("static")
_WAITING_PER_CORE = 8


def serve(
    sources: AnyPath | Iterable[AnyPath] = (),
    model: ModelSource = None,
    *,
    config: AnyPath | None = None,
    site: AnyPath | None = None,
    host: str | None = None,
    port: int | None = None,
    cert: AnyPath | None = None,
    key: AnyPath | None = None,
    token: str | None = None,
    on_ready: Callable[[Server], None] | None = None,
) -> None:
    """Serve the API and the page, and watch any cameras, until Ctrl-C or the server's `stop`.

    `token` defaults to the config's, and then to the variable GUNSPOT_TOKEN.
    """
    settings = read_config(config, site)
    own = settings.server
    token = token or (own.token and from_environment(own.token)) or os.environ.get("GUNSPOT_TOKEN")
    login = Login(token) if token else None
    with (
        Server(
            own.port if port is None else port,
            host or own.host,
            login,
            cert or settings.path(own.cert),
            key or settings.path(own.key),
        ) as server,
        Station(one_or_more(sources), model, settings, _log_change, shared_cores=True) as station,
        # Uploads must not take every core from the cameras.
        ThreadPoolExecutor(max(1, core_count() // (2 if station.cameras else 1))) as workers,
    ):
        app = _application(station, workers, login)
        station.watch()
        threading.Thread(target=_stop_on_crash, args=(station, server), daemon=True).start()
        # As a warning, so that it also shows where Python's logging was never set up.
        log.warning("Serving at %s", server.url)
        if on_ready:
            on_ready(server)
        server.run(app)
        station.wait(0)


def _application(station: Station, workers: Executor, login: Login | None) -> FastAPI:
    limit = round(station.config.server.max_upload_megabytes * 2**20)
    app = create_app(dict.fromkeys(("/predict", "/detect"), limit), login)
    app.title, app.version = "gunspot", version("gunspot")
    registry = CollectorRegistry()
    for router in (
        scoring_routes(station.model, workers, _WAITING_PER_CORE * max(2, core_count()), registry),
        event_routes(station.store, station.labelling),
        camera_routes(station),
        monitoring_routes(station, registry),
    ):
        app.include_router(router, dependencies=[Depends(login.check)] if login else [])
    app.get("/openapi.json", include_in_schema=False)(app.openapi)
    app.get("/docs", include_in_schema=False)(lambda: FileResponse(_STATIC / "docs.html"))
    app.get("/", include_in_schema=False)(lambda: FileResponse(_STATIC / "index.html"))
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


def _stop_on_crash(station: Station, server: Server) -> None:
    """A page that looks well while nothing is watched would be worse than a restart."""
    try:
        while not station.wait(1):
            pass
    except Exception:
        server.stop()


def _log_change(change: Change) -> None:
    if change.type == "new":
        kind = "Test alarm" if change.test else "Alarm"
        log.warning("%s at %s: event %s, score %.2f", kind, change.camera, change.id, change.score)
