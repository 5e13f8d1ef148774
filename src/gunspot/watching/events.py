"""An event, as it is stored and sent. The field names are Frigate's."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from gunspot.watching.config import ChangeType

LABEL = "handgun"

Pixels = tuple[int, int, int, int]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Snapshot(Record):
    frame_time: float
    score: float
    box: Pixels
    boxes: list[Pixels]
    """Every box in the picture."""
    width: int
    height: int


class Event(Record):
    """Times are Unix seconds, and boxes are x1, y1, x2, y2 in pixels of the upright frame."""

    id: str
    camera: str
    source: str
    label: str = LABEL
    score: float
    top_score: float
    frame_time: float
    start_time: float
    end_time: float | None = None
    box: Pixels
    area: int
    false_positive: bool = False
    """A person has reviewed it as false."""
    verdict: Literal["true", "false"] | None = None
    has_snapshot: bool = False
    has_clip: bool = False
    current_zones: list[str] = []
    entered_zones: list[str] = []
    snapshot: Snapshot | None = None
    test: bool = False

    def changed(self, **fields: Any) -> "Event":
        return self.model_copy(update=fields)


class Message(Record):
    """Frigate's envelope."""

    type: ChangeType
    before: Event
    after: Event


class Change(Record):
    """What `watch` gives for each change of an event."""

    type: ChangeType
    id: str
    source: str
    camera: str
    time: float
    """Seconds into a recording, or since a live watch began. For `end`, of the last sighting."""
    score: float
    top_score: float
    box: Pixels
    zones: list[str]
    frame_time: float
    snapshot: str | None
    clip: str | None
    """The files, once they are written."""
    test: bool
