"""One file of a source, in a folder or in a zip archive."""

import hashlib
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from gunspot.base.errors import GunspotError

_ARCHIVE_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)


@dataclass(frozen=True, slots=True)
class Entry:
    """Two entries are equal if they are one file, through whichever source it was reached."""

    location: str
    """The absolute path, which for a member of an archive goes on through the archive."""
    source: Path = field(compare=False)
    """The folder or archive, as the user gave it."""
    path: str = field(compare=False)
    """The path within the source, with forward slashes."""
    member: tuple[zipfile.ZipFile, zipfile.ZipInfo] | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return str(self.source / self.path)

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.name)[0]

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            if not self.member and not Path(self.location).is_file():
                raise GunspotError(f"{self}: not a regular file, or a link to nothing.")
            with (
                self.member[0].open(self.member[1])
                if self.member
                else Path(self.location).open("rb")
            ) as file:
                yield file
        except _ARCHIVE_DAMAGE as error:
            raise GunspotError(f"{self}: the archive is damaged here ({error}).") from error
        except OSError as error:
            raise GunspotError(f"{self}: {error.strerror or error}.") from error

    def digest(self) -> str:
        """SHA-256 of a file of any size, or `GunspotError`."""
        digest = hashlib.sha256()
        with self.open() as file:
            while block := file.read(2**20):
                digest.update(block)
        return digest.hexdigest()

    def read(self, limit: int) -> bytes:
        """The content, or `GunspotError`. More than `limit` bytes are refused unread."""
        with self.open() as file:
            size = self.member[1].file_size if self.member else Path(self.location).stat().st_size
            if size > limit:
                raise GunspotError(f"{self}: larger than the limit of {limit >> 20} MiB.")
            # Asking for a size keeps a member that lies about its own from filling the memory.
            return file.read(size + 1)
