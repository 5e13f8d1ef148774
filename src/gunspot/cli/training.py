"""`tune`, `export`, `reproduce` and `compare`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gunspot
from gunspot.cli.common import (
    AsJson,
    Photos,
    Positive,
    print_boxes,
    print_evaluation,
    print_json,
    print_table,
    printable,
)

if TYPE_CHECKING:
    from gunspot.jobs.run_folder import Run


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


Out = Annotated[Path, _option("RUN", "The run's folder. The same command resumes it.")]
Seeds = Annotated[int | None, _option("N", "Repeat trials with N seeds. [default: 1]")]
Seed = Annotated[
    int | None, _option("N", "The first seed. It leaves the split alone. [default: 0]")
]
Epochs = Annotated[int | None, _option("N", "The length of a full training run.")]
Config = Annotated[Path | None, _option("FILE.toml", "Settings and a search space.")]
TimeLimit = Annotated[
    str | None, _option("TIME", "End by then with the best model so far: 90s, 10m, 1h.")
]
Ray = Annotated[str | None, _option("ADDRESS", "Do the work on this Ray cluster.")]


def tune(
    out: Out,
    photos: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PHOTOS]...",
            help="A folder with one folder per class. A detector takes several, and frames too.",
        ),
    ] = None,
    task: Annotated[
        str | None, _option("classify|detect", "Label whole photos, or find boxes.")
    ] = None,
    start_from: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="M", help="A run, a model or `packaged` to start a detector from."
        ),
    ] = None,
    teacher: Annotated[Path | None, _option("M", "A larger detector to learn from.")] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Use synthetic pictures in place of PHOTOS.")
    ] = False,
    preset: Annotated[
        str | None, _option("quick|default|best", "How much time to spend on accuracy.")
    ] = None,
    backbone: Annotated[str | None, _option("NAME", "Any timm model, or alexnet.")] = None,
    strategy: Annotated[
        str | None, _option("NAME", "grid, paper, random, bayes, halving or race.")
    ] = None,
    trials: Annotated[
        int | None, _option("N", "Configurations for random, bayes or halving.")
    ] = None,
    epochs: Epochs = None,
    seeds: Seeds = None,
    seed: Seed = None,
    positive: Positive = None,
    max_false_alarms: Annotated[
        str | None, _option("RATE", "Set the threshold for this rate, such as 0.01 or 1%.")
    ] = None,
    min_recall: Annotated[
        str | None, _option("RATE", "Or set it to find this share of the handguns.")
    ] = None,
    time_limit: TimeLimit = None,
    config: Config = None,
    ray: Ray = None,
) -> None:
    """Search for a classifier or a detector, measure it, and export it."""
    _print_run(gunspot.tune(**locals()))


def reproduce(
    photos: Photos,
    out: Out,
    network: Annotated[
        list[str] | None,
        _option(
            "NAME",
            "inception, alexnet, vgg16 or inception-scratch. "
            "Repeat for several. [default: the first two]",
        ),
    ] = None,
    full: Annotated[
        bool | None,
        typer.Option(
            "--full/--scaled",
            help="The size of AlexNet. [default: full on a GPU]",
            show_default=False,
        ),
    ] = None,
    epochs: Epochs = None,
    seeds: Seeds = None,
    seed: Seed = None,
    positive: Positive = None,
    config: Config = None,
    ray: Ray = None,
) -> None:
    """Run the paper's study: its tables, its figures, and a verdict on each claim."""
    run = gunspot.reproduce(**locals())
    for claim in run.claims:
        print(f"{claim.verdict:10} {claim.text}")
    print()
    _print_run(run)


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A finished run.")],
    out: Annotated[Path, _option("FILE.onnx", "The file to write.")],
    small: Annotated[
        bool, typer.Option("--small", help="Distil the model into a small, fast network.")
    ] = False,
    photos: Annotated[Path | None, _option("PHOTOS", "The run's photos, if they moved.")] = None,
    epochs: Epochs = None,
    time_limit: TimeLimit = None,
    config: Config = None,
) -> None:
    """Write a run's model to a file, or a small one that has learned from it."""
    exported = gunspot.export(**locals())
    print_evaluation(exported.test, "Test split" + " (int8)" * exported.int8)
    print(f"Model:  {printable(exported.path)}\nReport: {printable(exported.run.report)}")


def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Finished runs.")],
    out: Annotated[Path | None, _option("FILE.html", "Also write a page, with a plot.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare runs by a paired test, and strategies by score over compute."""
    comparison = gunspot.compare(runs, out=out)
    if not as_json:
        for table in comparison.tables:
            print_table(table)
        return
    for pair in comparison.pairs:
        fields = asdict(pair)
        print_json({"kind": "pair", **fields.pop("test"), **fields, "better": pair.better})
    for result in comparison.strategies:
        print_json({"kind": "strategy", **vars(result), "searches": len(result.searches)})


def _print_run(run: "Run") -> None:
    summary = run.summary
    for source, result in summary.test_boxes.items():
        print_boxes(result, f"Test split of {source}")
    if not summary.test_boxes:
        print_evaluation(summary.test, "Test split" + " (synthetic pictures)" * summary.synthetic)
        print(f"  An alarm is a score of {summary.test.threshold:.4g} or more.")
    screen, *experts = [summary.trials[m.trial] for m in summary.members] or [summary.winning_trial]
    for role, trial in (
        ("Screen" if experts else "Winner", screen),
        *(("Expert", e) for e in experts),
    ):
        chosen = (f"{name} {value}" for name, value in trial.params.items())
        print(
            printable(", ".join([f"{role}: {trial.network}", *chosen, f"epoch {trial.best_epoch}"]))
        )
    print(f"Model:  {printable(run.model)}\nReport: {printable(run.report)}")
    for notice in summary.notices:
        typer.echo(f"{'Warning' if notice.severe else 'Note'}: {printable(notice.text)}", err=True)
