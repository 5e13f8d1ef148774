"""Addresses and passwords: the form that is used, and the form that may be shown."""

import os
import re
from urllib.parse import quote

from gunspot.base.errors import UsageError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SCHEME = re.compile(r"[A-Za-z][\w+.-]*://")
_HOST_ALONE = re.compile(r"(\[[^]]*\]|[^:@/?#]*)(:\d+)?([/?#]|$)")
_NAMED_SECRET = re.compile(r"(?i)(pass\w*|pwd|psw|token|key|auth|secret)=.*")


def is_url(text: str) -> bool:
    return bool(_SCHEME.match(text))


def from_environment(text: str, *, in_url: bool = False) -> str:
    """`text`, with each ${NAME} replaced by that variable."""

    def value(name: re.Match[str]) -> str:
        if not (found := os.environ.get(name[1])):
            raise UsageError(f"The environment variable {name[1]} is not set.")
        return quote(found, safe="") if in_url else found

    return _VARIABLE.sub(value, text)


def usable(address: str) -> str:
    """With its variables filled in, and its password escaped as a URL needs it."""
    if not is_url(address):
        address = from_environment(address)
    if not (scheme := _SCHEME.match(address)):
        return address
    login, at, rest = "", "", address[scheme.end() :]
    # People paste passwords with # and / in them, so a login runs to the last @.
    if not _HOST_ALONE.match(_VARIABLE.sub("0", rest)):
        login, at, rest = rest.rpartition("@")
    login = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", login)
    login = re.sub(r"(\$\{\w+\})|[^%:]", lambda part: part[1] or quote(part[0], safe=""), login)
    place, mark, query = rest.partition("?")
    login, query = (from_environment(part, in_url=True) for part in (login, query))
    return scheme[0].lower() + login + at + from_environment(place) + mark + query


def shown(address: str) -> str:
    """Without its login, its query and what cameras put in a path as a password."""
    scheme = _SCHEME.match(address)
    start = scheme[0] if scheme else ""
    login, _, rest = address[len(start) :].rpartition("@")
    bare = _HOST_ALONE.match(address[len(start) :]) if scheme else None
    if bare and not bare[2]:
        rest = address[len(start) :]
    elif login and (bare or re.search("[?=]", login)):
        return start + "…"  # The @ may end a login or lie in a secret, so neither side is safe.
    return start + _NAMED_SECRET.sub(r"\1=…", rest.partition("?")[0])


def host_of(address: str) -> str:
    """For a webhook, whose path is often its only secret."""
    return re.sub(r"(://[^/#]*).*", r"\1", shown(address))
