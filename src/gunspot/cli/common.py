"""Options and output that commands share. It imports nothing slow."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from gunspot.metrics.detection import BoxEvaluation
    from gunspot.metrics.evaluation import Evaluation
    from gunspot.report.table import Table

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


def report_unreadable(path: str, reason: str | None) -> None:
    typer.echo(printable(f"{path}: {reason}"), err=True)


def print_evaluation(result: "Evaluation", title: str) -> None:
    lines = {name.replace("_", " "): str(rate) for name, rate in result.rates.items()}
    if result.auc is not None:
        lines["ROC AUC"] = "{:.4f} (95% interval {:.4f} to {:.4f})".format(
            result.auc, *result.intervals["auc"]
        )
    for share, estimate in result.precision_at_prevalence.items():
        if estimate:
            lines[f"precision if {100 * float(share):g}% show a gun"] = (
                f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"
            )
    if len(result.errors_by_folder) > 2:
        lines |= {
            f"errors in {printable(name)}": str(rate)
            for name, rate in result.errors_by_folder.items()
        }
    _print_lines(title, lines)


def print_boxes(result: "BoxEvaluation", title: str) -> None:
    def points(value: float | None) -> str:
        return "undefined" if value is None else f"{100 * value:.1f}"

    span = result.ap50_interval and " (95% interval {} to {})".format(
        *map(points, result.ap50_interval)
    )
    sizes = (f"{size} {points(ap)}" for size, ap in result.ap50_by_size.items() if ap is not None)
    of_guns = {
        "AP50": points(result.ap50) + (span or ""),
        "AP50 by size": ", ".join(sizes),
        "AP": points(result.ap),
        **{
            f"recall at {k} false boxes an image": str(r)
            for k, r in result.recall_at_false_boxes.items()
        },
        f"recall at a score of {result.box_threshold:.3f}": str(result.box_recall),
    }
    lines = (of_guns if result.ap50 is not None else {}) | {
        "false boxes at the threshold": f"{result.false_boxes} in {result.images} images",
        "images with no gun that get a box": str(result.empty_images_flagged),
    }
    _print_lines(printable(title), lines)


def _print_lines(title: str, lines: dict[str, str]) -> None:
    print(title)
    for name, text in lines.items():
        print(f"  {name:{max(map(len, lines))}}  {text}")


def print_table(table: "Table") -> None:
    rows = [table.columns, *([printable(cell) for cell in row] for row in table.text_rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    styles = [
        f"{'>' if numeric else '<'}{width}"
        for numeric, width in zip(table.numeric, widths, strict=True)
    ]
    print(table.title)
    for row in rows:
        print("  " + "  ".join(map(format, row, styles)).rstrip())
    print(f"{table.note}\n")
