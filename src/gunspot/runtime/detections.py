"""What `detect` gives, and how it is drawn and written."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image, ImageDraw

from gunspot.base.files import replacing, write_text
from gunspot.metrics.detection import Boxes, coco_annotations

FOUND_COLOUR, TRUE_COLOUR = (255, 64, 0), (0, 200, 90)
_TICKS_PER_SECOND = 90_000


@dataclass(frozen=True)
class Found:
    """A box in the pixels of the upright image."""

    x1: float
    y1: float
    x2: float
    y2: float
    score: float


@dataclass(frozen=True)
class Detection:
    """For an image, or a frame of a video: either `boxes` and the size, or `error`."""

    path: str
    boxes: tuple[Found, ...] | None = None
    width: int | None = None
    height: int | None = None
    time: float | None = None
    """Seconds into a video."""
    error: str | None = None
    image: Image.Image | None = field(default=None, repr=False, compare=False)
    """What was searched, if it was asked for. It may be smaller than the original."""

    @property
    def array(self) -> Boxes:
        return np.array([list(vars(box).values()) for box in self.boxes or ()]).reshape(-1, 5)

    def drawn(self) -> Image.Image:
        assert self.image and self.width and self.height
        scale = np.divide(self.image.size, (self.width, self.height))
        return draw_boxes(self.image, self.array * [*scale, *scale, 1])


def draw_boxes(
    image: Image.Image, boxes: Boxes, colour: tuple[int, int, int] = FOUND_COLOUR
) -> Image.Image:
    """A copy without the photo's metadata. Lines lie outside the box, so a small gun stays seen."""
    drawn = image.copy()
    drawn.info = {}
    pen, line = ImageDraw.Draw(drawn), max(2, max(image.size) // 500)
    for x1, y1, x2, y2, *score in boxes.tolist():
        pen.rectangle((x1 - line, y1 - line, x2 + line, y2 + line), outline=colour, width=line)
        if score:
            place = max(0, x1 - line), max(0, y1 - 8 * line)
            style = {"font_size": 6 * line, "stroke_width": 1, "stroke_fill": "black"}
            pen.text(place, f"{score[0]:.2f}", "white", **style)  # type: ignore[arg-type]
    return drawn


def write_coco(path: Path, detections: Iterable[Detection]) -> None:
    read = [detection for detection in detections if detection.error is None]
    images = [
        {"id": number, "file_name": d.path, "width": d.width, "height": d.height}
        | ({} if d.time is None else {"time": d.time})
        for number, d in enumerate(read, 1)
    ]
    content = {
        "info": {"description": "Boxes found by gunspot. They are model-labelled."},
        "images": images,
        "categories": [{"id": 1, "name": "handgun"}],
        "annotations": coco_annotations([detection.array for detection in read]),
    }
    write_text(path, json.dumps(content) + "\n")


class AddFrame(Protocol):
    def __call__(self, image: Image.Image, time: float) -> None: ...


@contextmanager
def video_writer(path: Path, size: tuple[int, int], pace: str = "veryfast") -> Iterator[AddFrame]:
    """An H.264 file that keeps each frame's time. It appears whole, or not at all."""
    import av

    with replacing(path) as partial, av.open(f"file:{partial}", "w", "mp4") as video:
        stream: Any = video.add_stream("libx264", options={"preset": pace})
        # It takes no odd side.
        stream.cctx.width, stream.cctx.height = (side + side % 2 for side in size)
        stream.cctx.time_base = tick = Fraction(1, _TICKS_PER_SECOND)
        last = -1

        def add(image: Image.Image, time: float) -> None:
            nonlocal last
            frame = av.VideoFrame.from_image(image)
            last = max(last + 1, round(time * _TICKS_PER_SECOND))
            frame.pts, frame.time_base = last, tick
            video.mux(stream.encode(frame))

        yield add
        video.mux(stream.encode(None))
