"""`watch`, `serve` and `calibrate`."""

import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import gunspot
from gunspot.base.progress import clock
from gunspot.cli.common import AsJson, print_json, printable
from gunspot.cli.scoring import ModelOption, Threshold

if TYPE_CHECKING:
    from gunspot.watching.calibrate import Calibration

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SOURCE...", help="Video files, rtsp:// and http:// streams, or a webcam's number."
    ),
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="The site's cameras, rules and targets.")
]
Site = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Where events are kept. [default: the config's]"),
]


def watch(
    sources: Sources = None,
    model: ModelOption = None,
    config: Config = None,
    site: Site = None,
    threshold: Threshold = None,
    test_alarm: Annotated[
        bool, typer.Option("--test-alarm", help="Begin with an alarm that is marked as a test.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Watch cameras or recordings, and raise an alarm when a handgun shows."""
    watching = gunspot.watch(
        sources or (), model, config=config, site=site, threshold=threshold, test_alarm=test_alarm
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: watching.stop())
    for change in watching:
        if as_json:
            print_json(change.model_dump())
        else:
            kind = f"{change.type}{' (test)' * change.test}"
            files = change.clip if change.type == "end" else change.snapshot
            where = f"{printable(change.source)} at {change.time:.1f} s"
            print(f"{kind:6}  {change.score:.2f}  {where}  {printable(files or '')}".rstrip())
        sys.stdout.flush()
    for camera in watching.cameras:
        if camera.frames:
            counts = f"{camera.frames} frames, {camera.looks} looks, {camera.dropped} dropped"
            typer.echo(f"{printable(camera.source)}: {camera.alarms} alarm(s), {counts}", err=True)
    raise typer.Exit(any(camera.state == "failed" for camera in watching.cameras))


def serve(
    sources: Sources = None,
    model: ModelOption = None,
    config: Config = None,
    site: Site = None,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Any but loopback needs GUNSPOT_TOKEN to be set."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="0 takes any free one. [default: 8470]")
    ] = None,
    cert: Annotated[Path | None, typer.Option(metavar="PEM", help="Serve TLS with this.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="PEM", help="The certificate's key.")] = None,
) -> None:
    """Serve the HTTP API and the page, and watch any cameras."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gunspot.serve(
        sources or (), model, config=config, site=site, host=host, port=port, cert=cert, key=key
    )


def calibrate(
    footage: Annotated[
        list[Path], typer.Argument(metavar="FOOTAGE...", help="Videos with no gun, or folders.")
    ],
    model: ModelOption = None,
    per_day: Annotated[
        float, typer.Option(metavar="N", help="False alarms a day that a camera may raise.")
    ] = 1.0,
    config: Config = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="The config's camera that took the footage.")
    ] = None,
    site: Site = None,
    as_json: AsJson = False,
) -> None:
    """Set thresholds from ordinary footage, for a chosen number of false alarms a day."""
    results = gunspot.calibrate(
        footage, model, per_day=per_day, config=config, camera=camera, site=site
    )
    for result in results:
        for problem in result.unreadable:
            typer.echo(printable(problem), err=True)
        if as_json:
            print_json(asdict(result))
        else:
            _print_calibration(result)
    raise typer.Exit(any(result.unreadable for result in results))


def _print_calibration(result: "Calibration") -> None:
    print(f"Threshold{f' for {result.camera}' if result.camera else ''}: {result.threshold:.4f}")
    print(
        f"  In {clock(result.seconds)} of footage it gives {result.false_alarms} false alarm(s), "
        f"and the model's own {result.model_threshold:.4f} gives {result.false_alarms_before}.\n"
        f"  On days like it, that is at most {result.at_most_per_day:,.1f} a day, with 95% "
        "confidence."
    )
    if not result.supported:
        print(
            f"  This footage cannot show {result.wanted_per_day:g} a day. That takes "
            f"{result.seconds_needed / 3600:,.1f} hours of it without an alarm."
        )
    if result.threshold > result.model_threshold:
        print("  A higher threshold finds fewer guns. Try it with a staged walk-through.")
    if result.stored:
        print("  It is stored. `watch` and `serve` use it from their next start.")
    elif result.camera is None:
        print("  Give it to `watch` as --threshold, or calibrate with --config to store it.")
