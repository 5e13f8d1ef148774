"""`gunspot calibrate`: thresholds from footage with no gun in it."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.files import AnyPath, one_or_more
from gunspot.base.progress import log
from gunspot.media.boxes import Box
from gunspot.metrics.rates import poisson_bound
from gunspot.runtime.model import Model, ModelSource, load
from gunspot.watching.alarms import Alarms, Look
from gunspot.watching.config import CameraSettings, SiteConfig, read_config
from gunspot.watching.footage import search_footage
from gunspot.watching.sources import each_video
from gunspot.watching.store import SECONDS_A_DAY, Store

_LOWEST_SHARE = 0.6
"""Of the model's own threshold. Below that, boxes are everywhere."""
_STEPS = 200


@dataclass(frozen=True)
class Calibration:
    camera: str | None
    threshold: float
    model_threshold: float
    seconds: float
    """Of footage."""
    wanted_per_day: float
    false_alarms: int
    """In the footage, at `threshold`."""
    false_alarms_before: int
    """At the model's own threshold."""
    at_most_per_day: float
    """With 95% confidence, on days like the footage."""
    supported: bool
    """Whether that is within what was wanted."""
    seconds_needed: float
    """Of footage without a false alarm, to support what was wanted."""
    stored: bool
    """Whether `watch` with this config and model now uses it."""
    unreadable: tuple[str, ...]
    """What is wrong with each video that counts only in part, or not at all."""


def calibrate(
    footage: AnyPath | Iterable[AnyPath],
    model: ModelSource = None,
    *,
    per_day: float = 1.0,
    config: AnyPath | None = None,
    camera: str | None = None,
    site: AnyPath | None = None,
) -> list[Calibration]:
    """The threshold for `per_day` false alarms a day on each camera.

    With a `config`, it is stored for `camera`, or for the one that a video's folder is named after.
    """
    if not 0 < per_day < math.inf:
        raise UsageError(f"--per-day is a number of false alarms above 0, not {per_day:g}.")
    settings = read_config(config, site)
    videos = list(map(Path, each_video(one_or_more(footage))))
    by_camera: dict[str | None, list[Path]] = {}
    for video in videos:
        by_camera.setdefault(_camera_of(video, camera, settings), []).append(video)
    if not videos:
        raise UsageError("Name the footage: videos with no gun in them, or folders of such.")
    loaded = load(settings.model if model is None else model, cores=1 if videos[1:] else None)
    loaded.check_boxes()
    if None in by_camera:
        rules = CameraSettings(url="footage", **settings.rules.model_dump())
        return [_calibrate(videos, loaded, rules, [], per_day, settings.folder)]
    results = []
    with closing(Store(settings.folder)) as store:
        for name, own in by_camera.items():
            assert name
            rules, mutes = settings.cameras[name], [Box(*mute.box) for mute in store.mutes(name)]
            result = _calibrate(own, loaded, rules, mutes, per_day, settings.folder)
            store.set_threshold(loaded.digest, name, result.threshold)
            if rules.threshold:
                log.warning("%s sets a threshold for %s. Remove it to use this one.", config, name)
            results.append(replace(result, camera=name, stored=not rules.threshold))
    return results


def _camera_of(video: Path, named: str | None, config: SiteConfig) -> str | None:
    known = config.cameras
    if named is not None and named not in known:
        choices = f"It has {', '.join(known)}." if known else "Give the --config that has it."
        raise UsageError(f"The config has no camera {named!r}. {choices}")
    if named or len(known) < 2:
        return named or next(iter(known), None)
    if folder := next((up.name for up in video.absolute().parents if up.name in known), None):
        return folder
    raise UsageError(
        f"Which camera is {video} from? Give --camera, or put it in a folder with that name: "
        f"{', '.join(known)}."
    )


def _calibrate(
    videos: Sequence[Path],
    model: Model,
    rules: CameraSettings,
    mutes: list[Box],
    per_day: float,
    site: Path,
) -> Calibration:
    usual = model.card.box_threshold
    lowest = _LOWEST_SHARE * usual
    films = search_footage(videos, model, rules, mutes, lowest, site)
    seconds = sum(film.seconds for film in films)
    unreadable = tuple(film.error for film in films if film.error)
    if not seconds:
        raise GunspotError("\n".join(unreadable) or f"{videos[0]}: a single picture is no footage.")
    days = seconds / SECONDS_A_DAY

    def alarms(threshold: float) -> int:
        return sum(_replay(film.looks, rules, threshold) for film in films)

    needed = poisson_bound(0) / per_day
    if days < needed:
        # Too little to show the rate, so it gives no reason to be any bolder than the model is.
        lowest = usual
    threshold, count = 1.0, 0
    steps = {math.ceil(lowest * _STEPS) + step for step in range(_STEPS)}
    # From the top, since at the very bottom false boxes run together into one endless event.
    for candidate in sorted({lowest, *(s / _STEPS for s in steps if s < _STEPS)}, reverse=True):
        found = alarms(candidate)
        if (found if days < needed else poisson_bound(found)) > per_day * days:
            break
        threshold, count = candidate, found
    bound = poisson_bound(count) / days
    return Calibration(
        camera=None,
        threshold=threshold,
        model_threshold=usual,
        seconds=seconds,
        wanted_per_day=per_day,
        false_alarms=count,
        false_alarms_before=alarms(usual),
        at_most_per_day=bound,
        supported=bound <= per_day,
        seconds_needed=needed * SECONDS_A_DAY,
        stored=False,
        unreadable=unreadable,
    )


def _replay(looks: Sequence[Look], rules: CameraSettings, threshold: float) -> int:
    """An event counts once for each cooldown that it lasts, so that an endless one is not cheap."""
    alarms, count, opened = Alarms(rules.confirm, rules.cooldown), 0, {}
    signals = [
        signal
        for look in looks
        if not alarms.idle or (look.hits and look.hits[0].score >= threshold)
        for signal in alarms.see(
            replace(look, hits=[hit for hit in look.hits if hit.score >= threshold])
        )
    ]
    for signal in signals + alarms.expire():
        if signal.type == "new":
            opened[signal.event] = signal.time
        elif signal.type == "end":
            count += 1 + int((signal.time - opened[signal.event]) // rules.cooldown)
    return count
