"""What `watch` would see in recordings. Days of them take hours, so each result is cached."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import as_completed
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from gunspot.base.cache import Cache
from gunspot.base.parallel import map_ordered, read_ahead
from gunspot.base.progress import log, track
from gunspot.base.workers import Threads, stop_if_cancelled
from gunspot.media.boxes import Box
from gunspot.media.video import Readable
from gunspot.runtime.model import Model
from gunspot.watching.alarms import Hit, Look
from gunspot.watching.config import CameraSettings
from gunspot.watching.lookout import FRAMES_AHEAD, Lookout


@dataclass(frozen=True)
class Film:
    looks: list[Look]
    """Those that could change an alarm."""
    seconds: float
    """As far as it can be read."""
    error: str | None = None


def search_footage(
    videos: Sequence[Path],
    model: Model,
    rules: CameraSettings,
    mutes: list[Box],
    threshold: float,
    site: Path,
) -> list[Film]:
    """One for each different video. A copy would seem to prove twice as much."""
    distinct = dict(zip(map_ordered(_content_key, videos), videos, strict=True))
    seen_with = (
        rules.model_dump(include={"zones", "mutes", "confirm", "cooldown"}),
        mutes,
        threshold,
    )
    # In the site's folder, since a service's user has no home.
    with Cache(f"looks {version('gunspot')} {model.digest} {seen_with}", site) as cache:
        films = {key: _unpacked(content) for key, content in cache.get(distinct)}
        missing = [key for key in distinct if key not in films]
        log.info("Videos: %d in the cache, %d to search", len(films), len(missing))
        with closing(Threads()) as threads:
            running = {
                threads.submit(_search, distinct[key], Lookout(model, rules, threshold), mutes): key
                for key in missing
            }
            for done in track(as_completed(running), "Searching the footage", len(running)):
                film = films[running[done]] = done.result()
                if film.error is None:
                    cache.put(running[done], _packed(film))
    return [films[key] for key in distinct]


def _search(video: Path, lookout: Lookout, mutes: list[Box]) -> Film:
    frames, looks, seconds = Readable(video), [], 0.0
    for frame in read_ahead(frames, FRAMES_AHEAD):
        stop_if_cancelled()
        seconds = frame.time + frame.duration
        if lookout.is_due(frame.time):
            look = replace(lookout.look(frame, mutes), image=None)
            if look.hits or not lookout.alarms.idle:
                looks.append(look)
            lookout.alarms.see(look)
    return Film(looks, seconds, str(frames.error) if frames.error else None)


def _content_key(video: Path) -> str:
    with suppress(OSError):
        if video.is_file():
            with video.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ascii(video)  # Searching it will say what is wrong.


def _packed(film: Film) -> bytes:
    looks = [
        (look.time, look.duration, [(hit.box, hit.score, hit.zones) for hit in look.hits])
        for look in film.looks
    ]
    return json.dumps([looks, film.seconds]).encode()


def _unpacked(content: bytes) -> Film:
    stored, seconds = json.loads(content)
    looks = [
        Look(time, duration, [Hit(Box(*box), score, tuple(zones)) for box, score, zones in hits])
        for time, duration, hits in stored
    ]
    return Film(looks, seconds)
