"""Zip archives, read in place. Nothing is unpacked, so no member chooses where it is written."""

import stat
import zipfile
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath

from gunspot.base.errors import GunspotError
from gunspot.dataset.importing.entries import Entry
from gunspot.media.listing import is_clutter

MAX_MEMBERS = 1_000_000
MAX_EXPANSION = 50
"""Photos hardly shrink in an archive, and label files by 5 to 20 times."""
ALWAYS_ALLOWED_BYTES = 256 * 2**20

_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
# Python puts no bound on what one read of the other methods may expand to.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def list_archive(path: Path, stack: ExitStack) -> list[Entry]:
    """The files in the archive, in name order. It stays open until `stack` closes."""
    try:
        archive = stack.enter_context(zipfile.ZipFile(path))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise GunspotError(f"{path}: not a zip archive, or an incomplete one.") from error
    except OSError as error:
        raise GunspotError(f"{path}: {error.strerror}.") from error
    _check_size(path, archive.infolist())
    location = path.resolve()
    entries: dict[str, Entry] = {}
    for member in archive.infolist():
        parts = _safe_parts(path, member)
        is_link = stat.S_ISLNK(member.external_attr >> 16)
        if not parts or member.filename[-1] in "/\\" or is_link or any(map(is_clutter, parts)):
            continue
        _check_readable(path, member)
        name = "/".join(parts)
        if name in entries:
            raise GunspotError(f"{path}: holds two files named {name!r}.")
        entries[name] = Entry(f"{location}/{name}", path, name, (archive, member))
    return [entries[name] for name in sorted(entries, key=lambda name: name.split("/"))]


def _check_size(path: Path, members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_MEMBERS:
        raise GunspotError(f"{path}: holds more than the limit of {MAX_MEMBERS:,} files.")
    expanded = sum(member.file_size for member in members)
    if expanded > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * path.stat().st_size):
        raise GunspotError(
            f"{path}: would expand to {expanded >> 20:,} MiB, over the limit of {MAX_EXPANSION} "
            "times its size. If you trust it, unpack it and import the folder."
        )


def _safe_parts(path: Path, member: zipfile.ZipInfo) -> tuple[str, ...]:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        # macOS and Linux write UTF-8 names without saying so.
        name = name.encode("cp437", "replace").decode("utf-8", "surrogateescape")
    inner = PureWindowsPath(name)  # It knows both kinds of slash, and drive letters.
    if ".." in inner.parts or (inner.anchor and len(inner.parts) > 1):
        raise GunspotError(f"{path}: refused, because {name!r} points outside the archive.")
    return () if inner.anchor else inner.parts


def _check_readable(path: Path, member: zipfile.ZipInfo) -> None:
    if member.flag_bits & _ENCRYPTED:
        problem = "is protected by a password"
    elif member.compress_type not in _BOUNDED_METHODS:
        problem = "is compressed by another method than Deflate"
    else:
        return
    raise GunspotError(f"{path}: the archive {problem}. Unpack it and import the folder.")
