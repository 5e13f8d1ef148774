"""Plain, versioned files of one JSON record per line, which grow without being rewritten."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from gunspot.base.errors import GunspotError
from gunspot.base.files import write_text

Record = TypeVar("Record", bound=BaseModel)


class RecordFile(Generic[Record]):
    """One kind of file in a photo folder. Its first line names the kind and the version.

    A killed writer can leave half a line at the end. That line never counted, so it is ignored.
    """

    def __init__(self, kind: str, version: int, record: type[Record]) -> None:
        self.name = f"{kind}.jsonl"
        self._header = {"format": kind, "version": version}
        self._record = record

    def read(self, root: Path) -> list[Record]:
        """The records in the order they were written, or none if there is no file."""
        path = root / self.name
        try:
            return self.parse(path.read_bytes(), path)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise GunspotError(f"{path}: cannot read this file: {error.strerror}.") from error

    def parse(self, content: bytes, origin: object) -> list[Record]:
        try:
            lines = content.decode("utf-8-sig").split("\n")
        except UnicodeDecodeError:
            raise GunspotError(f"{origin}: not UTF-8 text. Save it as UTF-8.") from None
        records = []
        versioned = False
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                fields = json.loads(line)
                if isinstance(fields, dict) and "format" in fields:
                    versioned = fields == self._header
                elif versioned:
                    records.append(self._record.model_validate(fields))
            except (ValueError, RecursionError) as error:
                if versioned and number == len(lines) and _is_torn(line):
                    break
                raise GunspotError(f"{origin}, line {number}: {_explain(error)}.") from None
            if not versioned:
                raise GunspotError(
                    f"{origin}, line {number}: expected {json.dumps(self._header)}. "
                    "If a newer gunspot wrote this file, upgrade."
                )
        return records

    def append(self, root: Path, records: Iterable[Record]) -> None:
        """Add `records`. They are on the disk when this returns."""
        path = root / self.name
        if not _ends_with_whole_line(path):
            self.write(root, self.read(root))
        with path.open("ab") as file:
            file.write(_lines(records).encode())
            file.flush()
            os.fsync(file.fileno())

    def write(self, root: Path, records: Iterable[Record]) -> None:
        write_text(root / self.name, f"{json.dumps(self._header)}\n{_lines(records)}")


def _lines(records: Iterable[BaseModel]) -> str:
    return "".join(f"{json.dumps(r.model_dump(exclude_defaults=True))}\n" for r in records)


def _is_torn(line: str) -> bool:
    return line.startswith("{") and not line.rstrip().endswith("}")


def _ends_with_whole_line(path: Path) -> bool:
    if not path.exists() or not path.stat().st_size:
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() == b"\n"


def _explain(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return f"not a JSON record ({getattr(error, 'msg', error)})"
    first = error.errors()[0]
    return ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
