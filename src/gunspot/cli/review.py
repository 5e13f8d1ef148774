"""`gunspot data review`."""

from typing import Annotated

import typer

from gunspot.cli.common import Photos, Positive


def review(
    photos: Photos,
    positive: Positive = None,
    port: Annotated[int, typer.Option(help="The port on 127.0.0.1. 0 takes any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
) -> None:
    """Keep, drop or relabel photos by keyboard, the most doubtful first. No photo is changed."""
    from gunspot.curate.review import review as run_review

    tally = run_review(photos, positive=positive or (), port=port, open_browser=browser)
    print(
        f"Of {tally.photos:,} photos: {tally.kept:,} kept, {tally.relabelled:,} relabelled, "
        f"{tally.dropped:,} dropped."
    )
