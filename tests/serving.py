"""Run an application on a free loopback port for the length of a test."""

import threading
from contextlib import contextmanager

import httpx

from gunspot.web.server import Server


@contextmanager
def serving(make_app):
    """Yield the address. `make_app` is given the function that stops the server."""
    with Server() as server:
        thread = threading.Thread(target=server.run, args=[make_app(server.stop)])
        thread.start()
        try:
            httpx.get(server.url, trust_env=False, timeout=30)
            yield server.url
        finally:
            server.stop()
            thread.join()
