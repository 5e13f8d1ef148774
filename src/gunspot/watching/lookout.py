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

_BETWEEN_SECOND_LOOKS = 0.125
_MUTED_OVERLAP = 0.5


class Lookout:
    def __init__(self, model: Model, settings: CameraSettings, threshold: float) -> None:
        self.alarms = Alarms(settings.confirm, settings.cooldown)
        self.attention = Attention(list(settings.zones.values()))
        self._model, self._settings, self._threshold = model, settings, threshold
        self._looked = self._scanned = -math.inf
        self.scans = 0
        """How often all motion was searched."""

    def is_due(self, time: float) -> bool:
        hurried = self.alarms.undecided and _passed(time, self._looked, _BETWEEN_SECOND_LOOKS)
        return hurried or self._scan_is_due(time)

    def look(self, frame: Frame, mutes: Sequence[Box] = ()) -> Look:
        """`mutes` are fractions of the frame, and add to those of the settings."""
        windows, followed = [], self.alarms.windows()
        if self._scan_is_due(frame.time):
            windows = self.attention.windows(frame.grey(SHRINK), frame.time, followed)
            self._scanned, self.scans = frame.time, self.scans + 1
        for own in followed:
            windows += [own] * all(own.within(other) != own for other in windows)
        self._looked = frame.time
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

    def _scan_is_due(self, time: float) -> bool:
        # On a grid, so that a late look does not push all later ones back.
        return (time + CLOCK_TOLERANCE) // BETWEEN_LOOKS != (
            self._scanned + CLOCK_TOLERANCE
        ) // BETWEEN_LOOKS


def _passed(time: float, since: float, seconds: float) -> bool:
    return time - since + CLOCK_TOLERANCE >= seconds


def _inside(x: float, y: float, polygon: Polygon) -> bool:
    """A ray from inside crosses the outline an odd number of times."""
    edges = zip(polygon, (*polygon[1:], polygon[0]), strict=True)
    crossings = sum(
        (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1)
        for (x1, y1), (x2, y2) in edges
    )
    return crossings % 2 == 1
