"""Options and output that commands share. It imports nothing slow."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

Photos = Annotated[
    Path, typer.Argument(metavar="PHOTOS", help="A folder with one folder per class.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]
Positive = Annotated[
    list[str] | None,
    typer.Option(metavar="FOLDER", help="A class folder of handguns, if its name does not say so."),
]


def print_json(record: dict[str, Any]) -> None:
    print(json.dumps(record, allow_nan=False))


def printable(text: object) -> str:
    """Text that cannot move the cursor or start a line, whatever a file is called."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))
