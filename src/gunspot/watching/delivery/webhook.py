"""Post each message to a URL."""

import base64
import hashlib
import json
import re
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from gunspot.base.errors import UsageError
from gunspot.watching.addresses import from_environment, host_of, usable
from gunspot.watching.config import WebhookSettings
from gunspot.watching.delivery.courier import Refused, Target, Undelivered
from gunspot.watching.events import Message

_TIMEOUT = 10
_ABOUT_THE_MESSAGE = (400, 409, 413, 422)
_WORDS = {"new": "Possible handgun", "update": "Possible handgun still", "end": "Alarm over"}


class _NoRedirects(HTTPRedirectHandler):
    """Following one would turn the POST into a GET, and take the headers to another host."""

    def redirect_request(self, *_: Any) -> None:
        return None


class Webhook(Target):
    def __init__(self, settings: WebhookSettings) -> None:
        self.name, self.types = f"The webhook at {host_of(settings.url)}", settings.types
        try:
            url = urlsplit(usable(settings.url.strip()))
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
                raise ValueError
        except ValueError:
            raise UsageError("[[webhooks]] url must be an http:// or https:// address.") from None
        bare = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
        self._url = quote(bare, safe="%/:?#[]@!$&'()*+,;=")
        self.key = "webhook " + hashlib.sha256(self._url.encode()).hexdigest()[:16]
        self._headers = {"Content-Type": "application/json", "User-Agent": "gunspot"}
        if url.username is not None:
            login = unquote(f"{url.username}:{url.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        for name, text in settings.headers.items():
            self._headers[name] = value = from_environment(text).strip()
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch("[ -~]*", value)):
                raise UsageError("[[webhooks]] a header must be one line of ASCII text.")
        self._opener = build_opener(_NoRedirects)

    def send(self, message: Message) -> None:
        event = message.after
        text = f"{'TEST: ' * event.test}{_WORDS[message.type]} at {event.camera}"
        body = message.model_dump() | {"text": f"{text} (score {event.top_score:.2f})"}
        repeat = {"Idempotency-Key": f"{event.id}-{message.type}-{event.frame_time}"}
        request = Request(self._url, json.dumps(body).encode(), self._headers | repeat)
        try:
            self._opener.open(request, timeout=_TIMEOUT).close()
        except HTTPError as error:
            error.close()
            kind = Refused if error.code in _ABOUT_THE_MESSAGE else Undelivered
            raise kind(f"it answers with status {error.code}") from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise Undelivered(getattr(cause, "strerror", None) or "it does not answer") from None
