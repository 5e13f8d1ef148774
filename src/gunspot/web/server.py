"""A guarded FastAPI application, served on loopback."""

import socket
from contextlib import suppress
from types import TracebackType
from typing import Self

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from gunspot.base.errors import GunspotError, UsageError
from gunspot.web.guard import MAX_BODY_BYTES, Guard

LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH_REQUESTS = 5


def create_app(max_body_bytes: int = MAX_BODY_BYTES) -> FastAPI:
    """An application behind the `Guard`, which answers a `GunspotError` with its message."""
    app = FastAPI(openapi_url=None)  # Its documentation pages load scripts from other hosts.
    app.add_middleware(Guard, max_body_bytes=max_body_bytes)

    @app.exception_handler(GunspotError)
    def explain(request: Request, error: GunspotError) -> JSONResponse:
        status = 400 if isinstance(error, UsageError) else 409
        return JSONResponse({"detail": encodable(str(error))}, status)

    return app


def encodable(text: str) -> str:
    """Text that can be sent. File names that are not UTF-8 hold characters that cannot."""
    return text.encode("utf-8", "replace").decode()


class LocalServer:
    """It takes its port at once, so that a busy one is reported before any slow start-up work."""

    def __init__(self, port: int = 0) -> None:
        """Port 0 stands for any free one."""
        if not 0 <= port < 2**16:
            raise UsageError(f"--port must be from 0 to 65535, not {port}.")
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise GunspotError(f"Port {port} cannot be used: {cause}. Try --port 0.") from error
        # Connections inherit this. Without it, each small answer waits 40 ms for an ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}/"
        self._server: uvicorn.Server | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        self._socket.close()

    def run(self, app: FastAPI) -> None:
        """Serve until `stop` or Ctrl-C."""
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH_REQUESTS,
        )
        self._server = uvicorn.Server(config)
        with suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        """Make a running `run` return. Any thread may call this."""
        if self._server:
            self._server.should_exit = True
