"""Large photos at their decoded, reduced size, set aside for a job that reads them several times.

A JPEG must be unpacked whole however small it is wanted, which takes longer than a network does.
"""

import tempfile
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Generic, TypeVar

from PIL import Image

Facts = TypeVar("Facts")

_MOST_BYTES = 2 * 2**30


class Shelf(Generic[Facts]):
    """RGB images in a file with no name, so memory stays flat and a kill leaves nothing behind.

    What comes after it is full is not kept: in passes over a set, the oldest is needed soonest.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._file: IO[bytes] | None = None
        self._places: dict[Hashable, tuple[int, tuple[int, int], Facts]] = {}

    @property
    def is_open(self) -> bool:
        return self._users > 0

    @contextmanager
    def opened(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._file and not self._users:
                    self._file.close()
                    self._file, self._places = None, {}

    def put(self, key: Hashable, image: Image.Image, facts: Facts) -> None:
        pixels = image.tobytes()
        with self._lock, suppress(OSError):  # A full disk costs only time.
            if self.is_open:
                self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                start = self._file.seek(0, 2)
                if start < _MOST_BYTES and self._file.write(pixels) == len(pixels):
                    self._places[key] = start, image.size, facts

    def get(self, key: Hashable) -> tuple[Image.Image, Facts] | None:
        with self._lock:
            if not self._file or key not in self._places:
                return None
            start, size, facts = self._places[key]
            self._file.seek(start)
            pixels = self._file.read(3 * size[0] * size[1])
        return Image.frombytes("RGB", size, pixels), facts
