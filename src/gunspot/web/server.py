"""A guarded FastAPI application, served on loopback unless it has a token."""

import ipaddress
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.files import AnyPath
from gunspot.base.progress import log
from gunspot.media.text import encodable
from gunspot.web.guard import LOOPBACK_NAMES, Guard
from gunspot.web.login import MAKE_A_TOKEN, Login

LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH_REQUESTS = 5


def create_app(
    upload_limits: Mapping[str, int] | None = None, login: Login | None = None
) -> FastAPI:
    """An application behind the `Guard`, which answers a `GunspotError` with its message."""
    app = FastAPI(openapi_url=None)  # Its documentation pages load scripts from other hosts.
    # A page that points its own name at this server gets no cookie, so with a token any name does.
    hosts = None if login else LOOPBACK_NAMES
    app.add_middleware(Guard, hosts=hosts, upload_limits=upload_limits)
    app.mount("/shared", StaticFiles(directory=Path(__file__).with_name("static")))
    if login:
        app.include_router(login.routes)

    @app.exception_handler(GunspotError)
    def explain(request: Request, error: GunspotError) -> JSONResponse:
        status = 400 if isinstance(error, UsageError) else 409
        return JSONResponse({"detail": encodable(str(error))}, status)

    @app.exception_handler(OSError)
    def explain_disk(request: Request, error: OSError) -> JSONResponse:
        return JSONResponse({"detail": encodable(f"{error.filename}: {error.strerror}.")}, 507)

    @app.exception_handler(RequestValidationError)
    def explain_request(request: Request, error: RequestValidationError) -> JSONResponse:
        """Without the input, which may be a token, or NaN, which JSON cannot hold."""
        problems = [{key: each[key] for key in ("loc", "msg", "type")} for each in error.errors()]
        return JSONResponse({"detail": problems}, 422)

    return app


class Server:
    """It takes its port at once, so that a busy one is reported before any slow start-up work."""

    def __init__(
        self,
        port: int = 0,
        host: str = LOOPBACK,
        login: Login | None = None,
        cert: AnyPath | None = None,
        key: AnyPath | None = None,
    ) -> None:
        """Port 0 stands for any free one."""
        if not 0 <= port < 2**16:
            raise UsageError(f"--port must be from 0 to 65535, not {port}.")
        address = _address(host)
        name = f"[{address}]" if address.version == 6 else str(address)
        if name not in LOOPBACK_NAMES and login is None:
            raise UsageError(
                f"Serving on {host} needs a token, in the variable GUNSPOT_TOKEN. {MAKE_A_TOKEN}."
            )
        _check_certificate(cert, key)
        if not address.is_loopback and cert is None:
            log.warning("Without --cert, the token and the pictures cross the network unencrypted.")
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        try:
            self._socket = socket.create_server((str(address), port), family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise GunspotError(f"Port {port} cannot be used: {cause}. Try --port 0.") from error
        # Connections inherit this. Without it, each small answer waits 40 ms for an ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"{'https' if cert else 'http'}://{name}:{self._socket.getsockname()[1]}/"
        self._cert, self._key = cert and str(cert), key and str(key)
        self._server: uvicorn.Server | None = None
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        self._socket.close()

    def run(self, app: FastAPI) -> None:
        """Serve until `stop` or Ctrl-C."""
        config = uvicorn.Config(
            app,
            lifespan="off",  # Nothing uses it, and a second Ctrl-C would end it in a traceback.
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH_REQUESTS,
            ssl_certfile=self._cert,
            ssl_keyfile=self._key,
        )
        self._server = uvicorn.Server(config)
        self._server.should_exit = self._stopped
        with suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        """Make `run` return. Any thread may call this."""
        self._stopped = True
        if self._server:
            self._server.should_exit = True


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        return ipaddress.ip_address(LOOPBACK if host.lower() == "localhost" else host.strip("[]"))
    except ValueError:
        raise UsageError(
            f"--host is an IP address of this computer, or 0.0.0.0 for all, not {host!r}."
        ) from None


def _check_certificate(cert: AnyPath | None, key: AnyPath | None) -> None:
    if cert is None:
        if key is not None:
            raise UsageError("--key needs --cert.")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except OSError as error:
        wrong = "not a PEM certificate with its own unencrypted key"
        cause = wrong if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"{cert}{f' and {key}' if key else ''}: {cause}.") from error
