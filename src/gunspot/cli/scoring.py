"""`predict` and `evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import gunspot
from gunspot.cli.common import (
    AsJson,
    Photos,
    Positive,
    print_evaluation,
    print_json,
    printable,
    report_unreadable,
)

ModelOption = Annotated[
    Path | None, typer.Option(metavar="M", help="A run folder, or its model.onnx.")
]


def predict(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Image files or folders.")],
    model: ModelOption = None,
    as_json: AsJson = False,
) -> None:
    """Say for each image whether it shows a handgun."""
    scored = failed = 0
    for result in gunspot.load(model).predict_each(paths):
        scored += result.error is None
        failed += result.error is not None
        if as_json:
            print_json({key: value for key, value in asdict(result).items() if value is not None})
        elif result.error is None:
            print(f"{result.score:.4f}  {printable(result.label)}  {printable(result.path)}")
        else:
            report_unreadable(result.path, result.error)
    raise typer.Exit(1 if failed or not scored else 0)


def evaluate(
    photos: Photos, model: ModelOption = None, positive: Positive = None, as_json: AsJson = False
) -> None:
    """Measure a model on labelled photos."""
    result = gunspot.evaluate(photos, model, positive=positive or ())
    for file in result.unreadable:
        report_unreadable(file.path, file.error)
    if as_json:
        print_json(asdict(result))
    else:
        print_evaluation(
            result, "Results" + " of a model trained on synthetic pictures" * result.synthetic
        )
    raise typer.Exit(int(bool(result.unreadable)))
