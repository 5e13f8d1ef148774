"""`gunspot data import`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gunspot.cli.common import AsJson, print_json, printable

if TYPE_CHECKING:
    from gunspot.dataset.importing import Imported, Outcome

_EXAMPLES = 10
_NAMES_PER_SOURCE = 12


class Class(StrEnum):
    handgun = "handgun"
    no_handgun = "no_handgun"


def _names(meaning: str) -> object:
    return typer.Option(metavar="NAME", help=f"A class name {meaning}. Repeat it for several.")


def import_(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...", help="Folders, zip archives, videos, CSV tables or COCO files."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="PHOTOS", help="The set to make or add to.")],
    positive: Annotated[list[str] | None, _names("that means a handgun")] = None,
    negative: Annotated[list[str] | None, _names("that does not")] = None,
    ignore: Annotated[list[str] | None, _names("whose photos are left out")] = None,
    as_class: Annotated[
        Class | None, typer.Option("--as", help="The class of a source that names none.")
    ] = None,
    people_holding: Annotated[
        int | None,
        typer.Option(metavar="N", help="From COCO, take only N photos of people holding things."),
    ] = None,
    every: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time between frames taken from a video.")
    ] = 1.0,
    label_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The CSV column that holds the class.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would happen, and write nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Merge class folders, YOLO, VOC, COCO, Roboflow, CSV and video into one set."""
    from gunspot.base.progress import log
    from gunspot.dataset.importing import import_data

    result = import_data(
        sources,
        out,
        positive=positive or (),
        negative=negative or (),
        ignore=ignore or (),
        as_class=as_class.value if as_class else None,
        people_holding=people_holding,
        every=every,
        label_column=label_column,
        dry_run=dry_run,
    )
    if as_json:
        for outcome in result.outcomes:
            print_json({key: value for key, value in asdict(outcome).items() if value is not None})
    else:
        _print_names(result)
        _print_totals(result, dry_run)
    skipped = result.having("skipped")
    warned = [o for o in result.outcomes if o.reason and o.status in ("added", "present")]
    for message in (*result.warnings, *_examples("Note", warned), *_examples("Skipped", skipped)):
        log.warning("%s", printable(message))
    if skipped:
        raise typer.Exit(1)


def _print_names(result: "Imported") -> None:
    for source in dict.fromkeys(count.source for count in result.names):
        counts = [count for count in result.names if count.source == source]
        counts.sort(key=lambda count: (count.label, -count.photos))
        print(printable(source))
        for count in counts[:_NAMES_PER_SOURCE]:
            print(f"  {count.photos:>7,}  {printable(count.name):<20} -> {count.label}")
        if rest := counts[_NAMES_PER_SOURCE:]:
            labels = ", ".join(sorted({count.label for count in rest}))
            print(f"  {'':>7}  {f'{len(rest)} more names':<20} -> {labels}")


def _print_totals(result: "Imported", dry_run: bool) -> None:
    added = result.added
    boxes = sum(outcome.boxes for outcome in result.having("added"))
    print(
        f"{'Would add' if dry_run else 'Added'} to {printable(result.out)}: "
        f"handgun {added.get('handgun', 0):,}, no_handgun {added.get('no_handgun', 0):,}, "
        f"boxes {boxes:,}. Already there: {len(result.having('present')):,}. "
        f"Ignored: {len(result.having('ignored')):,}. Skipped: {len(result.having('skipped')):,}."
    )


def _examples(title: str, outcomes: list["Outcome"]) -> list[str]:
    lines = [f"{title}: {outcome.path}: {outcome.reason}" for outcome in outcomes[:_EXAMPLES]]
    if len(outcomes) > _EXAMPLES:
        lines.append(f"{title}: {len(outcomes) - _EXAMPLES:,} more. --json lists them all.")
    return lines
