"""Atomic writes of many small files, with one wait for the disk among them all."""

import os
import sys
from pathlib import Path

from gunspot.base.files import PARTIAL_SUFFIX

_PARTIAL_PREFIX = ".import-"
_FILES_WORTH_A_FULL_SYNC = 64


class Batch:
    """Files wait under hidden names, and take their own only once they are on the disk.

    Waiting for each file in turn takes several times as long as the rest of an import.
    """

    def __init__(self, folders: list[Path]) -> None:
        """Clears what a killed import left in `folders`, so hold the set's lock."""
        self._waiting: dict[Path, Path] = {}
        self._made: set[Path] = set()
        for folder in folders:
            for partial in folder.glob(f"{_PARTIAL_PREFIX}*{PARTIAL_SUFFIX}"):
                partial.unlink()

    def add(self, path: Path, content: bytes) -> None:
        """Write a new file. One that is there already stays as it is."""
        if path in self._waiting or path.exists():
            return
        partial = path.with_name(f"{_PARTIAL_PREFIX}{len(self._waiting)}{PARTIAL_SUFFIX}")
        if path.parent not in self._made:
            path.parent.mkdir(exist_ok=True)
            self._made.add(path.parent)
        partial.write_bytes(content)
        self._waiting[path] = partial

    def commit(self) -> None:
        """The files appear in the order they were added."""
        if len(self._waiting) >= _FILES_WORTH_A_FULL_SYNC and sys.platform == "linux":
            os.sync()  # Only Linux waits here until the writing is done.
        else:
            for partial in self._waiting.values():
                with partial.open("rb+") as file:
                    os.fsync(file.fileno())
        for path, partial in self._waiting.items():
            partial.replace(path)
        self._waiting.clear()
