"""Keep other sites' pages out of a server that runs on the user's own machine."""

import re
from collections.abc import Collection, Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
MAX_BODY_BYTES = 2**20
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
}


class Guard:
    """Middleware that refuses foreign and oversized requests, and sets `SECURITY_HEADERS`.

    Any page that the user visits can send requests to loopback, and by pointing its own name at
    127.0.0.1 it could read the answers too. The Host header gives that away, and Origin and
    Sec-Fetch-Site give away the rest. Programs such as curl send neither of those and are let in.
    """

    def __init__(
        self,
        app: ASGIApp,
        hosts: Collection[str] | None = LOOPBACK_NAMES,
        upload_limits: Mapping[str, int] | None = None,
    ) -> None:
        """`upload_limits` are the bytes allowed on the paths that check a sender before reading."""
        self._app = app
        self._hosts = hosts
        self._upload_limits = upload_limits or {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(scope)):
            app = JSONResponse({"detail": refusal[1]}, refusal[0])
        await app(scope, receive, send_secured)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # Any port will do, so that a forwarded one works.
        if self._hosts and re.sub(r":\d+$", "", host) not in self._hosts:
            return 403, f"This server answers only as {', '.join(self._hosts)}."
        own_origins = (None, f"http://{host}", f"https://{host}")
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        follows_link = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
        if headers.get("origin") not in own_origins or (is_foreign and not follows_link):
            return 403, "Requests from other sites are refused."
        if "transfer-encoding" in headers:
            return 411, "A request body needs a Content-Length."
        limit = self._upload_limits.get(scope["path"], MAX_BODY_BYTES)
        if int(headers.get("content-length", 0)) > limit:
            return 413, f"The request is larger than the limit of {limit:,} bytes."
        return None
