"""Bring a source's boxes onto the upright photo."""

import io

from PIL import ExifTags, Image

from gunspot.media.boxes import WHOLE_IMAGE, Box

_ASPECT_TOLERANCE = 0.01


def place_boxes(
    boxes: tuple[Box, ...],
    canvas: tuple[float, float] | None,
    content: bytes,
    size: tuple[int, int],
) -> tuple[tuple[Box, ...], str | None]:
    """Fractions of the upright photo of `size`, and a warning if they may be off or are lost.

    Some labelling tools show a photo upright and some as stored. Only the size that they note, the
    `canvas`, tells which. YOLO's fractions have none and count as upright, as in Ultralytics.
    """
    if not boxes or canvas is None:
        return boxes, None
    orientation = _orientation(content)
    is_stated = min(canvas) > 0
    width, height = canvas if is_stated else size
    placed = [box.scaled(1 / width, 1 / height) for box in boxes]
    fits = _same_shape((width, height), size)
    fits_sideways = _same_shape((height, width), size)
    warning = None
    if fits_sideways and not fits:
        if orientation < 5:
            return (), "its boxes are left out: they were drawn on the photo turned sideways."
        placed = [box.upright(orientation) for box in placed]
    elif not fits:
        warning = f"its boxes were drawn at {width:g} x {height:g} and are stretched to fit."
    elif orientation in (2, 3, 4) or (orientation >= 5 and (fits_sideways or not is_stated)):
        warning = "it is turned by EXIF, and its boxes are taken to be drawn on the upright photo."
    inside = tuple(box for box in (box.within(WHOLE_IMAGE) for box in placed) if box.area)
    if len(inside) < len(placed):
        warning = "a box that is empty or lies outside the photo is left out."
    return inside, warning


def _same_shape(first: tuple[float, float], second: tuple[float, float]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= _ASPECT_TOLERANCE


def _orientation(content: bytes) -> int:
    try:
        orientation = int(Image.open(io.BytesIO(content)).getexif()[ExifTags.Base.Orientation])
    except Exception:  # No tag, or a damaged one. The image reader then turns nothing either.
        return 1
    return orientation if 1 <= orientation <= 8 else 1
