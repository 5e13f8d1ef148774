"""Names for what is drawn from a user's files."""

import hashlib
import io
import os
from pathlib import Path

from PIL import Image

from gunspot.base.files import write_bytes

_LONGEST_STEM = 60


def output_path(folder: Path, source: str, suffix: str) -> Path:
    """It carries a hash of the source's place, so it is no other output and none of the inputs."""
    place = Path(source).absolute()
    mark = hashlib.sha256(os.fsencode(place)).hexdigest()[:8]
    return folder / f"{place.stem[:_LONGEST_STEM]}-{mark}{suffix}"


def jpeg(image: Image.Image, quality: int = 90) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=quality)
    return content.getvalue()


def write_jpeg(path: Path, image: Image.Image) -> None:
    write_bytes(path, jpeg(image))
