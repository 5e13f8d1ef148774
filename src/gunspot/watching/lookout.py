"""One camera's eye: when a frame gets a look, where, and which of its boxes count."""

import math
from collections.abc import Sequence

import numpy as np

from gunspot.media.boxes import Box
from gunspot.media.video import CLOCK_TOLERANCE, Frame
from gunspot.metrics.detection import overlaps
from gunspot.runtime.model import Model
from gunspot.watching.alarms import Alarms, Hit, Look
from gunspot.watching.attention import Attention
from gunspot.watching.config import CameraSettings, Polygon
from gunspot.watching.motion import SHRINK

BETWEEN_LOOKS = 0.45
"""Seconds. It leaves room for a wait, so that motion is still searched twice a second."""

FRAMES_AHEAD = 16
"""Of a recording: those up to the next look are decoded during this one."""

_BETWEEN_SECOND_LOOKS = 0.125
_MOST_LIVE_PIXELS = 1_100_000
"""In one look. The rest is searched in a newer frame, so that no result is stale."""
_MUTED_OVERLAP = 0.5


class Lookout:
    def __init__(self, model: Model, settings: CameraSettings, threshold: float) -> None:
        self.alarms = Alarms(settings.confirm, settings.cooldown)
        self.attention = Attention(list(settings.zones.values()))
        self._model, self._settings, self._threshold = model, settings, threshold
        self._next_look = self._next_scan = -math.inf
        self.scans = 0
        """How often all motion was searched."""

    def is_due(self, time: float) -> bool:
        time += CLOCK_TOLERANCE
        return time >= self._next_scan or (time >= self._next_look and self.alarms.undecided)

    def look(self, frame: Frame, mutes: Sequence[Box] = (), *, live: bool = False) -> Look:
        """`mutes` are fractions of the frame, and add to those of the settings."""
        windows, followed = [], self.alarms.windows()
        if frame.time + CLOCK_TOLERANCE >= self._next_scan:
            # The first looks are slow: memory is cold, and the other cameras are connecting.
            most = _MOST_LIVE_PIXELS / (1 if self.scans else 2) if live else math.inf
            windows = self.attention.windows(frame.grey(SHRINK), frame.time, followed, most)
            if not self.attention.has_more:
                # From when it was due, so that a late one does not push all later ones back.
                due = max(self._next_scan, frame.time - BETWEEN_LOOKS) if self.scans else frame.time
                self._next_scan, self.scans = due + BETWEEN_LOOKS, self.scans + 1
        for own in followed:
            windows += [own] * all(own.within(other) != own for other in windows)
        self._next_look = frame.time + _BETWEEN_SECOND_LOOKS
        if not windows:
            return Look(frame.time, frame.duration, ())
        image = frame.image()
        boxes = self._model.search(image, self._threshold, windows)
        fractions = boxes[:, :4] / np.tile(image.size, 2)
        still = np.reshape([*self._settings.mutes, *mutes], (-1, 4))
        muted = (overlaps(fractions, still)[0] > _MUTED_OVERLAP).any(1)
        hits = []
        for (*corners, score), place in zip(boxes[~muted].tolist(), fractions[~muted], strict=True):
            x, y = (place[:2] + place[2:]) / 2
            zones = [name for name, zone in self._settings.zones.items() if _inside(x, y, zone)]
            if zones or not self._settings.zones:
                hits.append(Hit(Box(*corners), score, tuple(zones)))
        return Look(frame.time, frame.duration, hits, image)


def _inside(x: float, y: float, polygon: Polygon) -> bool:
    """A ray from inside crosses the outline an odd number of times."""
    edges = zip(polygon, (*polygon[1:], polygon[0]), strict=True)
    crossings = sum(
        (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1)
        for (x1, y1), (x2, y2) in edges
    )
    return crossings % 2 == 1
