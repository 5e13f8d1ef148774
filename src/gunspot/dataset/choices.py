"""What a person decided about photos in review. Keyed by content, so it survives renames."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from gunspot.dataset.records import RecordFile

Action = Literal["keep", "drop", "relabel"]


class Choice(BaseModel):
    model_config = ConfigDict(frozen=True)

    action: Action
    folder: str | None = None
    """The class folder that a relabelled photo counts in."""
    name: str = ""
    """Where the photo lay at the time. It only helps people who read the file."""


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid")

    digest: str = Field(pattern=r"^[0-9a-f]{64}$")
    action: Action | Literal["clear"]
    folder: str | None = None
    name: str = ""

    @model_validator(mode="after")
    def _relabel_names_a_folder(self) -> Self:
        if self.action == "relabel" and not self.folder:
            raise ValueError('"relabel" needs a "folder"')
        return self


CHOICES = RecordFile("gunspot-choices", 1, _Line)


def read_choices(root: Path) -> dict[str, Choice]:
    """The choice for each photo that has one, by SHA-256 of its file."""
    return latest_choices(CHOICES.read(root))


def latest_choices(lines: Iterable[_Line]) -> dict[str, Choice]:
    return {
        digest: Choice(action=line.action, folder=line.folder, name=line.name)
        for digest, line in {line.digest: line for line in lines}.items()
        if line.action != "clear"
    }


def record_choices(root: Path, choices: Mapping[str, Choice | None]) -> None:
    """Save `choices` at a cost that does not grow with the file. `None` takes a choice back."""
    CHOICES.append(root, _to_lines(choices))


def tidy_choices(root: Path) -> None:
    """Rewrite the file with one line per photo, sorted so that it compares well."""
    if lines := CHOICES.read(root):
        CHOICES.write(root, _to_lines(dict(sorted(latest_choices(lines).items()))))


def _to_lines(choices: Mapping[str, Choice | None]) -> list[_Line]:
    return [
        _Line(digest=digest, **(dict(choice) if choice else {"action": "clear"}))
        for digest, choice in choices.items()
    ]
