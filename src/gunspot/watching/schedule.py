"""When a camera is armed, in the computer's local time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MINUTES_A_DAY = 24 * 60
_HOURS = re.compile(r"(\d{1,2})[:.](\d\d) ?- ?(\d{1,2})[:.](\d\d)$")
_EXAMPLE = 'write it as "Mon-Fri 07:00-18:00", "Sat, Sun" or "22:00-06:00"'


@dataclass(frozen=True)
class Period:
    days: frozenset[int]
    """On which it starts. Monday is 0."""
    start: int
    minutes: int

    @classmethod
    def parse(cls, text: str) -> "Period":
        text = re.sub(r"\s+", " ", re.sub("[\u2013\u2014]", "-", text.lower())).strip()
        if not text:
            raise ValueError(_EXAMPLE)
        start, minutes = 0, _MINUTES_A_DAY
        if hours := _HOURS.search(text):
            start, end = _minute(hours[1], hours[2]), _minute(hours[3], hours[4])
            minutes = (end - start) % _MINUTES_A_DAY or _MINUTES_A_DAY
            text = text[: hours.start()]
        days: set[int] = set()
        for span in re.findall(r"[^ ,]+", re.sub(" ?- ?", "-", text)) or ["mon-sun"]:
            first, dash, last = span.partition("-")
            count = (_day(last if dash else first) - _day(first)) % 7 + 1
            days |= {(_day(first) + step) % 7 for step in range(count)}
        return cls(frozenset(days), start, minutes)

    def holds(self, moment: datetime) -> bool:
        minute = moment.weekday() * _MINUTES_A_DAY + moment.hour * 60 + moment.minute
        starts = (day * _MINUTES_A_DAY + self.start for day in self.days)
        return any((minute - start) % (7 * _MINUTES_A_DAY) < self.minutes for start in starts)


def is_armed(periods: Sequence[Period] | None, moment: datetime) -> bool:
    return periods is None or any(period.holds(moment) for period in periods)


def _day(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise ValueError(f"{name!r} is no day or span of hours: {_EXAMPLE}")


def _minute(hour: str, minute: str) -> int:
    total = int(hour) * 60 + int(minute)
    if int(minute) > 59 or total > _MINUTES_A_DAY:
        raise ValueError(f"{hour}:{minute} is no time of day")
    return total
