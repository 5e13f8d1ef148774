"""Boxes, and the YOLO text files that hold them beside photos."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gunspot.base.files import write_text
from gunspot.media.text import LabelError, decode_text, parse_number

MAX_LABEL_BYTES = 16 * 2**20
# Labelling tools let a box hang a little over the edge. Far beyond that, the unit is wrong.
_OVERHANG = 0.5


class Box(NamedTuple):
    """Corners from the top left, as fractions of the upright image unless said otherwise."""

    x1: float
    y1: float
    x2: float
    y2: float

    @property
    def area(self) -> float:
        return max(self.x2 - self.x1, 0) * max(self.y2 - self.y1, 0)

    def scaled(self, x: float, y: float) -> "Box":
        """Scale by an image's width and height for pixels, or by their inverses for fractions."""
        return Box(self.x1 * x, self.y1 * y, self.x2 * x, self.y2 * y)

    def within(self, other: "Box") -> "Box":
        """The part that lies in `other`. Its area is 0 if there is none."""
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def upright(self, orientation: int) -> "Box":
        """Where a box on the stored pixels lies once their EXIF `orientation` is applied."""
        x1, y1, x2, y2 = self
        if orientation in (5, 6, 7, 8):
            x1, y1, x2, y2 = y1, x1, y2, x2
        if orientation in (2, 3, 6, 7):
            x1, x2 = 1 - x2, 1 - x1
        if orientation in (3, 4, 7, 8):
            y1, y2 = 1 - y2, 1 - y1
        return Box(x1, y1, x2, y2)


WHOLE_IMAGE = Box(0, 0, 1, 1)


class YoloRow(NamedTuple):
    class_id: int
    box: Box


def label_path(photo: Path) -> Path:
    """Only the last suffix is swapped: Roboflow's names hold several dots."""
    return photo.with_suffix(".txt")


def read_boxes(photo: Path) -> list[YoloRow] | None:
    """The boxes beside `photo`. An empty file gives none, and a missing one gives `None`."""
    path = label_path(photo)
    try:
        with path.open("rb") as file:
            return parse_yolo(file.read(MAX_LABEL_BYTES + 1), path)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise LabelError(f"{path}: {error.strerror}.") from error


def write_boxes(photo: Path, boxes: Iterable[Box]) -> None:
    write_text(label_path(photo), format_yolo(boxes))


def format_yolo(boxes: Iterable[Box]) -> str:
    """One row per box, all of class 0. No side is rounded to nothing."""
    return "".join(
        f"0 {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} "
        f"{max(x2 - x1, 1e-6):.6f} {max(y2 - y1, 1e-6):.6f}\n"
        for x1, y1, x2, y2 in boxes
    )


def parse_yolo(content: bytes, origin: object) -> list[YoloRow]:
    """Boxes cut to the image, or `LabelError`. An outline becomes the box around it."""
    if len(content) > MAX_LABEL_BYTES:
        raise LabelError(f"{origin}: larger than the limit of {MAX_LABEL_BYTES >> 20} MiB.")
    rows = []
    for number, line in enumerate(decode_text(content, origin).splitlines(), 1):
        if cells := _split(line.partition("#")[0]):
            try:
                rows.append(_parse_row([parse_number(cell) for cell in cells]))
            except ValueError as error:
                raise LabelError(f"{origin}, line {number}: {error}.") from None
    return rows


def _split(line: str) -> list[str]:
    # Commas part the values only where nothing else does. Otherwise they mark decimals.
    cells = re.findall(r"[^\s;]+", line.replace(", ", " "))
    return cells[0].strip(",").split(",") if len(cells) == 1 else cells


def _parse_row(numbers: list[float]) -> YoloRow:
    class_id, *values = numbers
    if len(values) in (4, 5):  # A fifth is a detector's confidence.
        values = x, y, width, height = values[:4]
        box = Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    elif len(values) >= 6 and len(values) % 2 == 0:
        box = Box(min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    else:
        raise ValueError(
            f"a YOLO row has 5 values (class, x, y, width, height), not {len(numbers)}"
        )
    if class_id < 0 or not class_id.is_integer():
        raise ValueError(f"the class must be a whole number from 0, not {class_id:g}")
    if not -_OVERHANG <= min(values) <= max(values) <= 1 + _OVERHANG:
        raise ValueError("YOLO values are fractions of the image from 0 to 1, not pixels")
    box = box.within(WHOLE_IMAGE)
    if not box.area:
        raise ValueError("the box has no area within the image")
    return YoloRow(int(class_id), box)
