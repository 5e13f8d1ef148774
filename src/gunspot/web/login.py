"""A token: programs send it as a header, and a browser trades it for a cookie."""

import hmac
import re
from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from gunspot.base.errors import UsageError

SHORTEST_TOKEN = 16
MAKE_A_TOKEN = 'python -c "import secrets; print(secrets.token_urlsafe())" makes one'

_COOKIE = "gunspot"
_COOKIE_SECONDS = 90 * 86_400
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Login:
    def __init__(self, token: str) -> None:
        self._token = token = token.strip()
        if len(token) < SHORTEST_TOKEN or not re.fullmatch("[!-~]+", token):
            raise UsageError(
                f"A token has {SHORTEST_TOKEN} or more ASCII characters and no space. "
                f"{MAKE_A_TOKEN}."
            )
        self._cookie = hmac.digest(token.encode(), b"cookie", "sha256").hex()
        self.routes = APIRouter(tags=["Login"])
        self.routes.post("/login", status_code=204)(self.log_in)

    async def check(self, request: Request, bearer: _Bearer) -> None:
        by_header = bearer and _same(bearer.credentials, self._token)
        if not (by_header or _same(request.cookies.get(_COOKIE, ""), self._cookie)):
            raise _unknown()

    async def log_in(
        self, request: Request, response: Response, token: Annotated[str, Body(embed=True)]
    ) -> None:
        """For a browser: sets a cookie that stands for the token."""
        if not _same(token.strip(), self._token):
            raise _unknown()
        secure = request.url.scheme == "https"
        response.set_cookie(
            _COOKIE, self._cookie, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="strict"
        )


def _same(given: str, known: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), known.encode())


def _unknown() -> HTTPException:
    return HTTPException(401, "The token is missing or wrong.", {"WWW-Authenticate": "Bearer"})
