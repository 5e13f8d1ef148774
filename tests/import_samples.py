"""Tiny sources in each format that `gunspot data import` reads."""

import io
import json
import zipfile
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import ExifTags, Image

from gunspot.media.boxes import read_boxes

SIZE = (80, 40)
BOX = (0.25, 0.25, 0.75, 0.5)
"""In pixels of a photo of `SIZE`: 20, 10 to 60, 20."""
ROW = "0.5 0.375 0.5 0.25"


def photo(seed: int, size=SIZE, orientation: int | None = None, format: str = "JPEG") -> bytes:
    pixels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), dtype=np.uint8)
    exif = Image.Exif()
    if orientation:
        exif[ExifTags.Base.Orientation] = orientation
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, exif=exif)
    return file.getvalue()


def _content(value: int | str | bytes) -> bytes:
    return (
        photo(value)
        if isinstance(value, int)
        else value.encode()
        if isinstance(value, str)
        else value
    )


def folder(root: Path, files: dict[str, int | str | bytes]) -> Path:
    """Write `files`. A number stands for the photo of that seed."""
    for name, value in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(_content(value))
    return root


def archive(path: Path, files: dict[str, int | str | bytes], method=zipfile.ZIP_DEFLATED) -> Path:
    with zipfile.ZipFile(path, "w", method) as file:
        for name, value in files.items():
            file.writestr(name, _content(value))
    return path


def voc(*names: str, size=SIZE, box=(21, 11, 60, 20), filename="stale.jpg") -> str:
    corners = "".join(
        f"<{tag}>{value}</{tag}>"
        for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    objects = "".join(f"<object><name>{n}</name><bndbox>{corners}</bndbox></object>" for n in names)
    return (
        f"<annotation><filename>{filename}</filename>"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>{objects}</annotation>"
    )


def coco(photos: dict[str, list], categories=("pistol", "knife"), size=SIZE) -> str:
    """`photos` gives each file's things, as names or as pairs of name and bbox."""
    things = [
        (number, *((thing, [20, 10, 40, 10]) if isinstance(thing, str) else thing))
        for number, listed in enumerate(photos.values())
        for thing in listed
    ]
    document = {
        "licenses": [{"id": 1, "name": "CC BY 4.0"}],
        "categories": [{"id": 5 + i, "name": name} for i, name in enumerate(categories)],
        "images": [
            {"id": i, "file_name": name, "width": size[0], "height": size[1], "license": 1}
            for i, name in enumerate(photos)
        ],
        "annotations": [
            {"id": i, "image_id": number, "category_id": 5 + categories.index(name), "bbox": box}
            for i, (number, name, box) in enumerate(things)
        ],
    }
    return json.dumps(document, ensure_ascii=False)


def video(path: Path, milliseconds, rotation: int = 0, options=None, aspect=None) -> Path:
    """A 64 x 32 clip with a frame at each time. Its top left corner is white, the rest noise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream("mpeg4", rate=10)
        stream.cctx.width, stream.cctx.height = 64, 32
        stream.cctx.time_base = Fraction(1, 1000)
        if aspect:
            stream.cctx.sample_aspect_ratio = aspect
        if rotation:
            stream.set_display_rotation(rotation)
        for time in milliseconds:
            pixels = np.random.default_rng(time).integers(0, 90, (32, 64, 3), dtype=np.uint8)
            pixels[:16, :16] = 255
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def contents(root: Path) -> dict[str, list | None]:
    """Each photo of an imported set, with its boxes."""
    photos = [path for path in root.glob("*/*") if path.suffix != ".txt"]
    boxes = {path.relative_to(root).as_posix(): read_boxes(path) for path in photos}
    return {
        name: rows and [tuple(round(value, 4) for value in row.box) for row in rows]
        for name, rows in boxes.items()
    }
