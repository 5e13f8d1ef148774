"""Settings that are frozen, typed and checked once, with messages that name the bad key."""

import difflib
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, ValidationError

from gunspot.base.errors import UsageError

MAX_CONFIG_BYTES = 2**20
_PASTED = {"\xa0": "a no-break space", "\u201c": "curly quotes", "```": "a code fence"}


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def part(self, kind: "type[Kind]") -> "Kind":
        """Only the fields of `kind`, which is one of this class's bases."""
        values = {name: getattr(self, name) for name in kind.model_fields}
        return cast(Kind, kind.model_construct(**values))


Kind = TypeVar("Kind", bound=Settings)


def checked(kind: type[Kind], values: Mapping[str, Any], where: str = "") -> Kind:
    """Build `kind`, or raise a `UsageError` that starts with `where` and names each bad key."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for problem in error.errors():
            key = str(problem["loc"][0]) if problem["loc"] else ""
            reason = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                reason = unknown("key", key, kind.model_fields)
            elif problem["type"] == "missing":
                reason = f"{key} is missing"
            elif key:
                # A field that is kept out of `repr` may hold a password.
                secret = key in kind.model_fields and not kind.model_fields[key].repr
                given = "" if secret else f" = {problem['input']!r}"
                reason = f"{key}{given}: {reason[0].lower()}{reason[1:]}"
            problems.setdefault(key, reason)
        raise UsageError(where + "; ".join(problems.values())) from None


def unknown(noun: str, name: str, known: Collection[str]) -> str:
    """A message for a name that is not among the `known`, with the likeliest meant."""
    close = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(sorted(known))}"
    return f"unknown {noun} {name!r} ({hint})"


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise UsageError(f"{path}: larger than the limit of 1 MiB for a config file.")
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path}: not UTF-8 text. Save it as UTF-8, which TOML requires."
        ) from error
    except (ValueError, RecursionError) as error:
        unseen = [cause for mark, cause in _PASTED.items() if mark in text]
        hint = f" It has {unseen[0]}, as text from a web page often does." if unseen else ""
        hint += " Put a Windows path in single quotes." * bool(re.search(r'"[A-Za-z]:\\', text))
        raise UsageError(f"{path}: not valid TOML: {error}.{hint}") from error
