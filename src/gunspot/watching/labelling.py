"""The site's data set. A frame enters it only when a person has said what is in it."""

import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from PIL import Image

from gunspot.base.errors import GunspotError
from gunspot.base.files import write_bytes
from gunspot.media.boxes import WHOLE_IMAGE, Box, label_path, read_boxes, write_boxes
from gunspot.media.outputs import write_jpeg
from gunspot.watching.config import NAME, Corners
from gunspot.watching.events import Event, Record
from gunspot.watching.store import SECONDS_A_DAY, Store

MAX_WAITING_FRAMES = 3000

_STAMP = "0000-00-00-000000".replace("0", "[0-9]")
"""How a walk-through's name ends. Other folders are the user's."""


class WalkFrame(Record):
    number: int
    boxes: list[tuple[float, float, float, float]] | None
    """As fractions of the frame. None until a person has labelled it."""


class Walk(Record):
    id: str
    frames: list[WalkFrame]


class Labelling:
    """Each folder of the set is a sequence, so its frames stay in one split."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.dataset, self._walks = store.folder / "dataset", store.folder / "walks"

    def review(self, event: Event, verdict: str | None, boxes: Sequence[Corners] | None) -> None:
        """A true alarm is labelled with `boxes`, or with the model's box if it drew just one."""
        # By the clock of no place, so that the name is the same when the verdict changes.
        hour = datetime.fromtimestamp(event.start_time, UTC).strftime("%Y-%m-%d-%H")
        target = self.dataset / f"alarms-{event.camera}-{hour}" / f"{event.id}.jpg"
        picture = event.snapshot
        if picture and boxes is None and len(picture.boxes) == 1:
            boxes = [Box(*picture.box).scaled(1 / picture.width, 1 / picture.height)]
        if picture and not event.test and (verdict == "false" or (verdict and boxes)):
            frame = self._store.frame(event.id, picture.frame_time)
            _enter(frame, target, boxes if boxes and verdict == "true" else [])
        else:
            _withdraw(target)
        self._store.judge(event.id, verdict)

    def new_walk(self, camera: str, frames: int) -> str:
        if sum(1 for _ in self._walks.glob("*/*.jpg")) + frames > MAX_WAITING_FRAMES:
            raise GunspotError(
                f"Walk-throughs may hold {MAX_WAITING_FRAMES:,} frames. Delete one that is done."
            )
        walk = f"{camera[:40]}-{datetime.now():%Y-%m-%d-%H%M%S}"
        if (self._walks / walk).exists():
            raise GunspotError(f"{camera} is recording a walk-through already.")
        (self._walks / walk).mkdir(parents=True)
        return walk

    def add_frame(self, walk: str, number: int, image: Image.Image) -> bool:
        """False if the walk has been deleted."""
        if still_there := (self._walks / walk).is_dir():
            write_jpeg(self._walks / walk / _file(number), image)
        return still_there

    def walks(self) -> list[Walk]:
        def frame(path: Path) -> WalkFrame:
            labelled = self._labelled(path)
            rows = read_boxes(labelled) if labelled.exists() else None
            return WalkFrame(number=int(path.stem), boxes=rows and [row.box for row in rows])

        return [
            Walk(id=folder.name, frames=list(map(frame, sorted(folder.glob("[0-9]*.jpg")))))
            for folder in sorted(self._walks.glob("*/"), key=lambda f: f.name[-17:], reverse=True)
        ]

    def walk_frame(self, walk: str, number: int) -> Path | None:
        path = self._walks / walk / _file(number)
        return path if re.fullmatch(NAME, walk) and path.is_file() else None

    def label(self, frame: Path, boxes: Sequence[Corners] | None) -> None:
        """No boxes say that it shows no gun, and None takes it out of the set again."""
        if boxes is None:
            _withdraw(self._labelled(frame))
        else:
            _enter(frame, self._labelled(frame), boxes)

    def delete_walk(self, walk: str) -> None:
        """Its labelled frames stay in the set."""
        if re.fullmatch(NAME, walk) and (folder := self._walks / walk).is_dir():
            for file in folder.iterdir():
                file.unlink(missing_ok=True)
            folder.rmdir()

    def prune(self, max_days: float) -> None:
        for folder in self._walks.glob(f"*-{_STAMP}/"):
            if time.time() - folder.stat().st_mtime > max_days * SECONDS_A_DAY:
                self.delete_walk(folder.name)

    def counts(self) -> tuple[int, int]:
        """Frames with a gun, and without."""
        labels = [label_path(frame) for frame in self.dataset.glob("*/*.jpg")]
        armed = sum(label.is_file() and label.stat().st_size > 0 for label in labels)
        return armed, len(labels) - armed

    def _labelled(self, frame: Path) -> Path:
        return self.dataset / f"walk-{frame.parent.name}" / frame.name


def _file(number: int) -> str:
    return f"{number:04}.jpg"


def _enter(frame: Path, target: Path, boxes: Sequence[Corners]) -> None:
    # The label goes first and leaves last, since a frame without one would count as empty.
    content = frame.read_bytes()
    write_boxes(target, [Box(*box).within(WHOLE_IMAGE) for box in boxes])
    write_bytes(target, content)


def _withdraw(target: Path) -> None:
    target.unlink(missing_ok=True)
    label_path(target).unlink(missing_ok=True)
