"""How long an import takes, and how long a key takes on the review page.

    python benchmarks/curation_speed.py PHOTOS

The review part needs Chromium on PATH. It lists the photos of PHOTOS over and over to make up a
large set, and leaves out the audit that comes before a real review.
"""

import hashlib
import shutil
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from harness import GUNSPOT, hardware, measure
from playwright.sync_api import sync_playwright

from gunspot.curate.review.app import review_app
from gunspot.curate.review.board import Board
from gunspot.curate.review.cases import Listed
from gunspot.dataset.choices import Choice, record_choices
from gunspot.media.classes import list_labelled
from gunspot.media.images import read_image
from gunspot.web.server import LocalServer

SET_SIZES = (500, 50_000)
KEYS = 100
_TIME_ONE_KEY = """async () => {
    const started = performance.now();
    const idle = new Promise((resolve) => new MutationObserver(
        () => document.body.ariaBusy === "false" && resolve(),
    ).observe(document.body, {attributes: true}));
    document.dispatchEvent(new KeyboardEvent("keydown", {key: "k"}));
    await idle;
    await document.querySelector("figure img").decode();
    return performance.now() - started;
}"""


def time_import(photos, scratch):
    zipped = shutil.make_archive(scratch / "photos", "zip", photos)
    for title, source, out in (
        ("folder", photos, "first"),
        ("the same again", photos, "first"),
        ("zip archive", zipped, "second"),
    ):
        run = measure(GUNSPOT, "data", "import", source, "--out", scratch / out)
        print(f"import, {title}: {run}, {run.cpu_seconds:.1f} s of CPU")


def large_set(photos, count, root):
    """Real photos at the end of the queue, behind made-up entries that are all decided."""
    real = list_labelled(photos)[0][-2 * KEYS :]
    files = []
    for number in range(count):
        file = real[number % len(real)]
        is_real = number >= count - len(real)
        content = file.path.read_bytes() if is_real else str(number).encode()
        size = read_image(content).size if is_real else (1, 1)
        digest = hashlib.sha256(content).hexdigest()
        doubt = 1 - number / count
        files.append(Listed(file.path, file.name, file.folder, digest, size, 1, number, doubt))
    record_choices(root, {file.digest: Choice(action="keep") for file in files[: -len(real)]})
    return files


def time_review(photos, count, root, browser):
    files = large_set(photos, count, root)
    started = time.perf_counter()
    board = Board(root, files)
    ready = time.perf_counter() - started
    with LocalServer() as server:
        thread = threading.Thread(target=server.run, args=[review_app(board, server.stop)])
        thread.start()
        try:
            page = browser.new_page()
            page.goto(server.url)
            page.wait_for_selector("body[aria-busy=false]")
            times = [page.evaluate(_TIME_ONE_KEY) for _ in range(KEYS)]
            page.close()
        finally:
            server.stop()
            thread.join()
    assert board.tally().kept == count - KEYS
    print(
        f"review, {count:,} photos: queue built in {ready:.2f} s; from key to next photo "
        f"{statistics.median(times):.0f} ms (median), {max(times):.0f} ms (slowest of {KEYS})"
    )


def main(photos):
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        time_import(photos, Path(scratch))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for count in SET_SIZES:
                time_review(photos, count, Path(scratch, str(count)), browser)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
