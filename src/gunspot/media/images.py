"""The one image reader: any supported file, PIL image or array becomes upright 8-bit RGB."""

import functools
import hashlib
import io
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from gunspot.base.errors import ImageError
from gunspot.media.shelf import Shelf

ImageSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]

MAX_FILE_BYTES = 512 * 2**20
MAX_PIXELS = 250_000_000
"""For a JPEG, which is decoded at reduced size. The largest phone cameras give 200 million."""
MAX_DECODED_PIXELS = 120_000_000

_COMMON_FORMATS = ("JPEG", "PNG", "GIF", "BMP")
_OTHER_FORMATS = ("WEBP", "TIFF", "AVIF", "HEIF")
_TURN_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
_LOADING = [threading.Lock() for _ in range(61)]
"""Pillow decodes on first use, and two threads that were given one image would share its file."""

_shelf: Shelf[tuple[tuple[int, int], str | None, tuple[int, ...]]] = Shelf()
decoding_once = _shelf.opened
"""Within it, a large JPEG that is read again at the same reduced size is not decoded again."""

# Pillow's own guard is lower than a phone's photo.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    """Upright RGB. It may be smaller than the original, if the caller allowed that."""
    size: tuple[int, int]
    """Width and height of the upright original."""
    format: str | None = None
    quantization: tuple[int, ...] = ()
    """A JPEG's luminance table, which tells its quality setting."""


def read_image(source: ImageSource, at_least: int | None = None) -> Picture:
    """Read `source`, or raise `ImageError`.

    With `at_least`, a large JPEG is decoded at the smallest scale that keeps both sides that long.
    """
    with _explained(source):
        if isinstance(source, np.ndarray):
            return _upright_rgb(_from_array(source))
        if isinstance(source, Image.Image):
            with _LOADING[id(source) % len(_LOADING)]:
                return _upright_rgb(source)
        with io.BytesIO(source) if isinstance(source, bytes) else _open_file(Path(source)) as file:
            return _decode(file, at_least)


def read_file(path: Path) -> bytes:
    """The bytes of an image file, within the size limit, or `ImageError`."""
    with _explained(path), _open_file(path) as file:
        return file.read()


def holds_image(path: Path) -> bool:
    """Whether the file starts as an image in a supported format does, whatever its name."""
    try:
        with _explained(path), _open_file(path) as file:
            _identify(file)
    except ImageError:
        return False
    return True


def describe(source: ImageSource) -> str:
    """A name for `source` in results and messages."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "<image in memory>"


@contextmanager
def _explained(source: ImageSource) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        reason = "not a JPEG, PNG, WebP, BMP, TIFF, GIF, HEIC or AVIF image, or a damaged one"
        raise ImageError(describe(source), reason) from None
    except Exception as error:  # Decoders raise every kind of error on damaged files.
        reason = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise ImageError(describe(source), reason) from error


def _open_file(path: Path) -> BinaryIO:
    status = path.stat()
    size = status.st_size
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("not a regular file")
    if size == 0:
        raise ValueError("the file is empty")
    if size > MAX_FILE_BYTES:
        raise ValueError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return path.open("rb")


def _identify(file: BinaryIO) -> Image.Image:
    # Loading the other decoders takes longer than scoring a photo, so it waits for the need.
    try:
        return Image.open(file, formats=_COMMON_FORMATS)
    except UnidentifiedImageError:
        _load_other_decoders()
        return Image.open(file, formats=_OTHER_FORMATS)


@functools.cache
def _load_other_decoders() -> None:
    from pillow_heif import register_heif_opener

    Image.init()
    register_heif_opener()


def _decode(file: BinaryIO, at_least: int | None) -> Picture:
    length, image = file.seek(0, os.SEEK_END), _identify(file)
    stored_size = image.size
    _check_pixels(stored_size, MAX_PIXELS)
    if at_least:
        image.draft(None, (at_least, at_least))
    _check_pixels(image.size, MAX_DECODED_PIXELS)
    if image.size == stored_size:
        return _upright_rgb(image)
    if not _shelf.is_open or 3 * image.width * image.height > length:
        return _upright_rgb(image, stored_size)
    file.seek(0)
    key = hashlib.sha256(file.read()).digest(), image.size
    if kept := _shelf.get(key):
        return Picture(kept[0], *kept[1])
    picture = _upright_rgb(image, stored_size)
    _shelf.put(key, picture.image, (picture.size, picture.format, picture.quantization))
    return picture


def _check_pixels(size: tuple[int, int], limit: int) -> None:
    if size[0] * size[1] > limit:
        raise ValueError(f"{size[0]} x {size[1]} is over the limit of {limit // 10**6} megapixels")


def _upright_rgb(image: Image.Image, stored_size: tuple[int, int] | None = None) -> Picture:
    image.load()  # Before the orientation is read: some decoders turn the image and drop the tag.
    width, height = stored_size or image.size
    if not width * height:
        raise ValueError("the image has no pixels")
    orientation = _orientation(image)
    rgb = _to_rgb(image)
    if orientation in _TURN_UPRIGHT:
        rgb = rgb.transpose(_TURN_UPRIGHT[orientation])
        rgb.info = {}  # Or reading the result again would turn it twice.
    size = (height, width) if orientation in _SIDEWAYS else (width, height)
    return Picture(rgb, size, image.format, tuple(getattr(image, "quantization", {}).get(0, ())))


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Viewers show a photo whose metadata is damaged, so it counts here too.
        return 1


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        # Pillow would clip deep grey images to white.
        image = Image.fromarray(_to_bytes(np.asarray(image)))
    if image.has_transparency_data:
        # White, as in a catalogue: a black pistol cut out onto black would vanish.
        backdrop = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] in (3, 4)):
        raise ValueError(f"an array must be height x width (x 3 or 4), not {array.shape}")
    return Image.fromarray(_to_bytes(array))


def _to_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale to 8 bits by the narrowest usual range that holds the values."""
    if values.dtype == np.uint8:
        return values
    ranges = (1, 255, 65535) if values.dtype.kind in "fb" else (255, 65535)
    low, high = values.min(), values.max()
    white = next((limit for limit in ranges if high <= limit * 1.001), None)
    if white is None or not low >= 0:
        raise ValueError(f"pixel values from {low} to {high} are not within 0 to 1, 255 or 65535")
    return np.rint(values * np.float32(255 / white)).clip(max=255).astype(np.uint8)
