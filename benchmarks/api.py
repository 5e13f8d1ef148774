"""The HTTP API under 8 clients beside the same work in one process, and then under overload.

python benchmarks/api.py PHOTOS... [--model M]
"""

import argparse
import http.client
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from harness import GUNSPOT, hardware

import gunspot
from gunspot.media.listing import list_images

PHOTOS = 320


@contextmanager
def serving(model):
    """The port of a new server."""
    with tempfile.TemporaryDirectory() as site:
        command = [GUNSPOT, "serve", "--model", model, "--port", "0", "--site", site]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = next(line for line in server.stderr if "http://" in line)
                yield int(address.rpartition(":")[2].strip("/\n"))
            finally:
                server.terminate()


def post_all(port, route, photos, clients):
    """The status and the seconds of each request."""

    def client(own):
        connection, answers = http.client.HTTPConnection("127.0.0.1", port), []
        for photo in own:
            started = time.perf_counter()
            connection.request("POST", f"/{route}", photo)
            (answer := connection.getresponse()).read()
            answers.append((answer.status, time.perf_counter() - started))
        return answers

    with ThreadPoolExecutor(clients) as pool:
        shares = [photos[number::clients] for number in range(clients)]
        return [answer for answers in pool.map(client, shares) for answer in answers]


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def compare(port, model, folder):
    photos = [path.read_bytes() for path in list_images(folder)[:PHOTOS]]
    for route in ("predict", "detect"):
        getattr(model, route)(photos[:16])
        post_all(port, route, photos[:16], 8)
        inside, _ = timed(getattr(model, route), photos)
        outside, answers = timed(post_all, port, route, photos, 8)
        assert {status for status, _ in answers} == {200}
        print(
            f"{folder.name} /{route}: {len(photos) / outside:.1f} a second, against "
            f"{len(photos) / inside:.1f} in one process: {inside / outside:.0%}"
        )
    answers = post_all(port, "detect", photos, 64)
    refusals = [1000 * seconds for status, seconds in answers if status == 503]
    print(
        f"64 clients: {dict(Counter(status for status, _ in answers))}. A 503 takes "
        f"{statistics.median(refusals):.0f} ms (median; {max(refusals):.0f} at most)."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", default="packaged")
    given = parser.parse_args()
    print(hardware())
    with serving(given.model) as port:
        for folder in given.folders:
            compare(port, gunspot.load(given.model), folder)


if __name__ == "__main__":
    main()
