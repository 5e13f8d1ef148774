"""Writes that leave either the old file or the whole new one, whenever the process dies."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

AnyPath = str | os.PathLike[str]

PARTIAL_SUFFIX = ".partial"
LEFT_BY_A_KILL = f".{'?' * 12}{PARTIAL_SUFFIX}"
"""A pattern for the hidden files of `replacing`."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def one_or_more(paths: AnyPath | Iterable[AnyPath]) -> list[AnyPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def typed_path(text: str, base: Path = Path()) -> Path:
    """A path from a config file or a variable, where no shell has filled in a ~."""
    return base / os.path.expanduser(text)  # noqa: PTH111  Path's own raises on an unknown user.


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to. It takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        # A full disk names no file, and the hidden one means nothing to the user.
        if error.errno and (not error.filename or str(error.filename).endswith(partial.name)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    # A file name that is not valid UTF-8 reaches Python as lone surrogates.
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a table in which no text can act as a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    write_text(path, text.getvalue())


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
