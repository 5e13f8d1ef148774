"""From boxes to alarms: follow each box, confirm it over time, and keep one event open for it."""

import math
import secrets
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from PIL import Image

from gunspot.media.boxes import Box
from gunspot.media.video import CLOCK_TOLERANCE
from gunspot.watching.config import ChangeType

_SHARE_OF_LOOKS = 2 / 3
_LOST_AFTER = 1.5
_SIDES_A_SECOND = 8
"""How fast a gun can move: 0.2 m at a brisk walk."""
_BETTER = 0.02
_BETWEEN_SNAPSHOTS = 1.0
_BETWEEN_UPDATES = 10.0
_MOST_TRACKS = 16


@dataclass(frozen=True)
class Hit:
    box: Box
    """In pixels."""
    score: float
    zones: tuple[str, ...] = ()


@dataclass(frozen=True)
class Look:
    """A frame that was searched."""

    time: float
    duration: float
    hits: Sequence[Hit]
    """The surest first."""
    image: Image.Image | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Sighting:
    look: Look
    hit: Hit


@dataclass(frozen=True)
class Signal:
    type: ChangeType
    event: str
    time: float
    hit: Hit
    snapshot: Sighting | None = None
    """A better picture than the event has."""
    since: float = 0.0
    """For `new`: when its box first showed."""


@dataclass(eq=False)
class _Event:
    id: str
    hit: Hit
    seen: float
    opened: float
    lasts_until: float
    told: float
    pictured: float
    """The score of its snapshot."""
    zones: set[str]


@dataclass(eq=False)
class _Track:
    hit: Hit
    seen: float
    best: Sighting | None
    looks: deque[tuple[float, bool]] = field(default_factory=deque)
    event: _Event | None = None

    def reach(self, seconds: float) -> float:
        x1, y1, x2, y2 = self.hit.box
        return max(x2 - x1, y2 - y1) * (1 + _SIDES_A_SECOND * min(seconds, 1))


class Alarms:
    """One camera's. It knows no clock but the times that it is given."""

    def __init__(self, confirm: float, cooldown: float) -> None:
        self._confirm, self._cooldown = confirm, cooldown
        self._tracks: list[_Track] = []
        self._events: list[_Event] = []

    @property
    def undecided(self) -> bool:
        """A box is there that is not confirmed yet, so the next look should come soon."""
        return any(
            track.event is None and any(hit for _, hit in list(track.looks)[-2:])
            for track in self._tracks
        )

    @property
    def idle(self) -> bool:
        """A look with no hit would change nothing."""
        return not (self._tracks or self._events)

    @property
    def open_events(self) -> list[str]:
        return [event.id for event in self._events]

    def windows(self) -> list[Box]:
        """Where the followed boxes are, moving or not."""
        windows = []
        for track in self._tracks:
            (x, y), reach = _centre(track.hit.box), max(48, min(track.reach(0.1), 160))
            windows.append(Box(x - reach, y - reach, x + reach, y + reach))
        return windows

    def see(self, look: Look, dismissed: Collection[str] = ()) -> list[Signal]:
        """`dismissed` events were reviewed as false, so no other object may hide in them."""
        seen = self._follow(look)
        signals = [
            signal
            for track in seen
            if track.event is None and (since := self._confirmed_since(track, look)) is not None
            for signal in self._raise(track, look, since, seen, dismissed)
        ]
        for event in self._events:
            if own := [track.hit for track in seen if track.event is event]:
                signals += self._carry_on(event, look, max(own, key=lambda hit: hit.score))
        return signals + self.expire(look.time)

    def expire(self, time: float = math.inf) -> list[Signal]:
        over = [event for event in self._events if time > event.lasts_until]
        self._events = [event for event in self._events if event not in over]
        self._tracks = [
            track
            for track in self._tracks
            if time - track.seen <= _LOST_AFTER and track.event not in over
        ]
        return [Signal("end", event.id, event.seen, event.hit) for event in over]

    def resume(self, event: str, hit: Hit, seen: float, now: float) -> None:
        """Take over an event that a killed process left open."""
        until = now + self._cooldown
        self._events.append(_Event(event, hit, seen, now, until, seen, hit.score, set(hit.zones)))

    def _follow(self, look: Look) -> list[_Track]:
        """The tracks that this look saw, new ones among them."""
        pairs = sorted(
            (distance, i, j)
            for i, track in enumerate(self._tracks)
            for j, hit in enumerate(look.hits)
            if (distance := math.dist(_centre(track.hit.box), _centre(hit.box)))
            <= track.reach(look.time - track.seen)
        )
        owners: dict[int, _Track] = {}
        for _, i, j in pairs:
            if j not in owners and self._tracks[i] not in owners.values():
                owners[j] = self._tracks[i]
        for j, hit in enumerate(look.hits[:_MOST_TRACKS]):
            if j not in owners:
                owners[j] = _Track(hit, look.time, None)
                self._tracks.append(owners[j])
        for j, track in owners.items():
            track.hit, track.seen = look.hits[j], look.time
            if track.event is None and (not track.best or track.hit.score > track.best.hit.score):
                track.best = Sighting(look, track.hit)
        seen = [owners[j] for j in sorted(owners)]
        for track in self._tracks:
            track.looks.append((look.time, track in seen))
            while len(track.looks) > 2 and look.time - track.looks[1][0] > 3 * self._confirm:
                track.looks.popleft()
        return seen

    def _confirmed_since(self, track: _Track, look: Look) -> float | None:
        """The start of a span, `confirm` long or more, in most of whose looks it was seen."""
        looks = list(track.looks)
        for index, (time, hit) in enumerate(looks):
            long_enough = look.time + look.duration - time + CLOCK_TOLERANCE >= self._confirm
            share = sum(seen for _, seen in looks[index:]) / (len(looks) - index)
            if hit and long_enough and share >= _SHARE_OF_LOOKS:
                return time
        return None

    def _raise(
        self,
        track: _Track,
        look: Look,
        since: float,
        seen: Sequence[_Track],
        dismissed: Collection[str],
    ) -> Iterator[Signal]:
        best, track.best = track.best, None
        assert best
        for event in self._events:
            # While an old event still has its own object, such as a poster, this is another one.
            busy = any(other.event is event for other in seen)
            young = look.time - event.opened < self._cooldown
            if event.id not in dismissed and (young or not busy):
                track.event = event
                return
        time, hit = look.time, track.hit
        track.event = _Event(
            secrets.token_hex(8), hit, time, time, time, time, best.hit.score, set(hit.zones)
        )
        self._events.append(track.event)
        yield Signal("new", track.event.id, time, hit, best, since)

    def _carry_on(self, event: _Event, look: Look, hit: Hit) -> Iterator[Signal]:
        event.hit, event.seen = hit, look.time
        event.lasts_until = look.time + look.duration + self._cooldown
        quiet = look.time - event.told
        better = hit.score >= event.pictured + _BETTER and quiet >= _BETWEEN_SNAPSHOTS
        if better or quiet >= _BETWEEN_UPDATES or not event.zones.issuperset(hit.zones):
            event.told, event.pictured = look.time, hit.score if better else event.pictured
            event.zones.update(hit.zones)
            yield Signal(
                "update", event.id, look.time, hit, Sighting(look, hit) if better else None
            )


def _centre(box: Box) -> tuple[float, float]:
    return (box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2
