"""A review, from the audit to the last key."""

import hashlib
import os
import sys
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gunspot.base.cache import cache_folder
from gunspot.base.errors import GunspotError
from gunspot.base.progress import log
from gunspot.curate.audit import audit
from gunspot.curate.review.app import review_app
from gunspot.curate.review.board import Tally
from gunspot.curate.review.gather import gather
from gunspot.dataset.choices import CHOICES, tidy_choices
from gunspot.media.classes import list_labelled
from gunspot.web.server import Server


def review(
    photos: str | os.PathLike[str],
    *,
    positive: Sequence[str] = (),
    port: int = 0,
    open_browser: bool = True,
) -> Tally:
    """Serve the review page for the folder `photos` on loopback, until Finish or Ctrl-C.

    Choices go into one file in that folder, as they are made. No photo is changed.
    """
    root = Path(photos)
    list_labelled(root)  # Refuses a folder without classes before the long part.
    with _sole_reviewer(root), Server(port) as server:
        board = gather(root, audit(root, positive=positive))
        if not board.tally().photos:
            raise GunspotError(f"{root}: none of the photos can be read.")
        # As a warning, so that it also shows where Python's logging was never set up.
        log.warning("Review at %s (Finish there, or Ctrl-C here)", server.url)
        if open_browser and _has_display():
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.run(review_app(board, server.stop))
        tidy_choices(root)
    return board.tally()


def _has_display() -> bool:
    """Without one, Linux would start a text browser over the terminal."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))


@contextmanager
def _sole_reviewer(root: Path) -> Iterator[None]:
    if not os.access(root, os.W_OK):
        raise GunspotError(f"{root}: the folder is read-only, so {CHOICES.name} cannot be saved.")
    # The lock lies in the cache, so that the choices are the only file added to the user's folder.
    key = hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:16]
    lock = FileLock(cache_folder() / f"review-{key}.lock")
    try:
        cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        lock.acquire(blocking=False)
    except Timeout:
        raise GunspotError(f"{root}: another review of this folder is running.") from None
    except OSError as error:
        raise GunspotError(f"{lock.lock_file}: {error.strerror}. Set GUNSPOT_CACHE.") from error
    try:
        yield
    finally:
        lock.release()
