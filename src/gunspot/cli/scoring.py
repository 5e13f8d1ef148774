"""`predict`, `detect` and `evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import gunspot
from gunspot.cli.common import (
    AsJson,
    Photos,
    Positive,
    print_boxes,
    print_evaluation,
    print_json,
    printable,
    report_unreadable,
)

ModelOption = Annotated[
    Path | None,
    typer.Option(metavar="M", help="A run folder, or its model.onnx. [default: the packaged one]"),
]

Threshold = Annotated[
    float | None, typer.Option(metavar="T", help="The least score. [default: the model's]")
]


def predict(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Image files or folders.")],
    model: ModelOption = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Also draw where the model looked.")
    ] = False,
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where --explain puts its pictures.")
    ] = Path("gunspot-explained"),
    as_json: AsJson = False,
) -> None:
    """Say for each image whether it shows a handgun."""
    from gunspot.runtime.model import predict_each

    scored = failed = 0
    for result in predict_each(paths, model, explain):
        scored += result.error is None
        failed += result.error is not None
        record = {key: value for key, value in vars(result).items() if value is not None}
        if (evidence := record.pop("evidence", None)) is not None:
            from gunspot.runtime.explain import focus, write_explanation

            record["focus"] = focus(evidence)
            record["explanation"] = str(write_explanation(out, result.path, evidence))
        if as_json:
            print_json(record)
        elif result.error is None:
            texts = (record[key] for key in ("label", "path", "explanation") if key in record)
            print(f"{result.score:.4f}", *map(printable, texts), sep="  ")
        else:
            report_unreadable(result.path, result.error)
    raise typer.Exit(1 if failed or not scored else 0)


def detect(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Image files, video files or folders.")
    ],
    model: ModelOption = None,
    threshold: Threshold = None,
    every: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Search one frame in each such span.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write copies with the boxes drawn.")
    ] = None,
    coco: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Write the boxes in COCO's format.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find handguns in images and video."""
    from gunspot.runtime.detect import detect_each

    searched = flagged = failed = 0
    for result in detect_each(paths, model, threshold, every, out, coco):
        searched += result.error is None
        failed += result.error is not None
        flagged += bool(result.boxes)
        if as_json:
            print_json({key: value for key, value in asdict(result).items() if value is not None})
        elif result.error is not None:
            report_unreadable(result.path, result.error)
        for box in () if as_json else result.boxes or ():
            when = "" if result.time is None else f"  at {result.time:.2f} s"
            corners = f"{box.x1:.0f},{box.y1:.0f} to {box.x2:.0f},{box.y2:.0f}"
            print(f"{box.score:.4f}  {corners}  {printable(result.path)}{when}")
    typer.echo(f"{flagged} of {searched} images and frames have a box.", err=True)
    raise typer.Exit(1 if failed or not searched else 0)


def evaluate(
    photos: Photos, model: ModelOption = None, positive: Positive = None, as_json: AsJson = False
) -> None:
    """Measure a model on labelled photos."""
    result = gunspot.evaluate(photos, model, positive=positive or ())
    for file in result.unreadable:
        report_unreadable(file.path, file.error)
    if as_json:
        record = asdict(result)
        boxes = record.pop("boxes") or {}
        print_json(record | boxes)
    else:
        if result.boxes:
            print_boxes(result.boxes, "Boxes")
        print_evaluation(
            result, "Results" + " of a model trained on synthetic pictures" * result.synthetic
        )
    raise typer.Exit(int(bool(result.unreadable)))
