"""report.html: the answer first, then the evidence."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gunspot.dataset.photos import Photo
from gunspot.media.classes import SPLITS
from gunspot.metrics.curves import Scores
from gunspot.metrics.rates import Rate
from gunspot.report import score_figures, search_figures
from gunspot.report.gallery import finds, mistakes, shown_twice
from gunspot.report.page import write_page
from gunspot.report.search_figures import STEP_NAMES, shown
from gunspot.report.summary import Cut, Summary, TrialRow
from gunspot.report.table import Cell, Number, Table, percent
from gunspot.runtime.model import Model

_MOST_PHOTOS = 24
_FINDS = 6
_FEWEST_PLOTTED = 3
_MOST_ROWS = 500
_INTERVAL = "95% interval"


def write_report(
    path: Path,
    summary: Summary,
    photos: Sequence[Photo],
    scores: Scores,
    model: Model,
    study: dict[str, Any] | None = None,
) -> None:
    """`photos` and `scores` are those of the test split. `study` is what `reproduce` adds."""
    labels = np.array([photo.positive for photo in photos])
    wrong = mistakes(photos, scores, summary.test.threshold)
    chosen = {
        "missed": [m for m in wrong if m.photo.positive][:_MOST_PHOTOS],
        "false": [m for m in wrong if not m.photo.positive][:_MOST_PHOTOS],
        "found": finds(photos, scores, summary.test.threshold, _FINDS),
    }
    galleries = {
        name: list(zip(own, shown_twice([m.photo.path for m in own], model), strict=True))
        for name, own in chosen.items()
    }
    networks = dict.fromkeys(cut.network for cut in summary.cuts)
    cuts = {name: [cut for cut in summary.cuts if cut.network == name] for name in networks}
    write_page(
        path,
        "run.html",
        summary=summary,
        study=study,
        galleries=galleries,
        curves=score_figures.roc_and_precision(labels, scores, summary.test),
        cuts={
            name: (search_figures.cuts_figure(own), _cuts_table(own)) for name, own in cuts.items()
        },
        chosen={name: shown(value) for name, value in summary.winner.items()},
        rates=_rates_table(summary),
        members=_members_table(summary),
        operating_points=_operating_table(summary),
        folders=folders_table(summary),
        trials=trials_table(summary),
        **_search_figures(summary),
    )


def _search_figures(summary: Summary) -> dict[str, str | None]:
    winner = summary.winning_trial
    # Only the winner's own kind is drawn. Other scores lie too far apart for one scale.
    one_network = summary.command == "reproduce" or winner.photos == "unsure"
    trials = [
        trial
        for trial in summary.trials
        if trial.photos == winner.photos and (trial.network == winner.network or not one_network)
    ]
    rivals = [trial for trial in _best_first(trials, winner)[1:100] if trial.val_accuracy]
    several = len(trials) >= _FEWEST_PLOTTED
    has_grid = several and bool(search_figures.heat_map_axes(trials))
    return {
        "learning": score_figures.learning_curves(winner, summary.epoch, rivals),
        "heat_map": search_figures.heat_map(trials, winner) if has_grid else None,
        "axis_plots": search_figures.axis_plots(trials, winner)
        if several and winner.params
        else None,
        "importance": search_figures.importance_bars(summary.importance)
        if summary.importance
        else None,
    }


def _best_first(trials: Sequence[TrialRow], winner: TrialRow) -> list[TrialRow]:
    return sorted(
        trials,
        key=lambda t: (t is not winner, t.photos != winner.photos, -(t.accuracy or 0), t.loss or 0),
    )


def _rate_cells(rate: Rate) -> list[Cell]:
    low, high = rate.interval
    return [
        percent(rate.value),
        f"{rate.hits} of {rate.total}",
        f"{100 * low:.2f} to {100 * high:.2f}",
    ]


def _rates_table(summary: Summary) -> Table:
    names = {
        "accuracy": "Accuracy",
        "recall": "Recall: handguns found",
        "precision": "Precision: alarms that were true",
        "false_alarm_rate": "False alarms on other photos",
    }
    rows: list[list[Cell]] = [
        [names[name], *_rate_cells(summary.test.rates[name])] for name in names
    ]
    if summary.small_gun_recall:
        rows.append(
            ["Recall on guns under 5% of the photo", *_rate_cells(summary.small_gun_recall)]
        )
    rows.append(
        [
            "Accuracy on the validation split",
            *_rate_cells(summary.validation.rates["accuracy"]),
        ]
    )
    return Table("Rates", ["Measure", "%", "Count", _INTERVAL], rows)


def _members_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = [
        [
            "Expert" if index else "Screen",
            summary.trials[member.trial].network,
            member.size,
            member.trial,
            Number(member.weight, ".2f"),
        ]
        for index, member in enumerate(summary.members)
    ]
    return Table("Members", ["Role", "Network", "Pixels", "Trial", "Weight"], rows)


def _operating_table(summary: Summary) -> Table:
    columns = [
        "False alarms aimed at",
        "Threshold",
        "Recall %",
        "Found",
        _INTERVAL,
        "False alarms %",
        "Flagged",
        _INTERVAL,
    ]
    rows: list[list[Cell]] = [
        [
            f"{100 * point.target:g}%",
            Number(point.threshold, ".4g"),
            *_rate_cells(point.recall),
            *_rate_cells(point.false_alarms),
        ]
        for point in summary.operating_points
    ]
    note = (
        "Each threshold was set on validation photos and then applied to the test photos. "
        "A rate is left out where the validation split has too few photos to aim at it."
    )
    return Table("Recall at fixed false-alarm rates", columns, rows, note)


def folders_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = [
        [
            folder,
            "handgun" if folder in summary.data.positive_folders else "no handgun",
            *(counts[split] for split in SPLITS),
            *_rate_cells(summary.test.errors_by_folder.get(folder, Rate(0, 0))),
        ]
        for folder, counts in summary.data.counts.items()
    ]
    columns = [
        "Folder",
        "Class",
        "Train",
        "Validation",
        "Test",
        "Test errors %",
        "Errors",
        _INTERVAL,
    ]
    note = "In a folder without handguns, such as one of look-alikes, an error is a false alarm."
    return Table("Folders", columns, rows, note)


def trials_table(summary: Summary, score: str = "Accuracy %") -> Table:
    winner = summary.winning_trial
    several = (
        len({trial.network for trial in summary.trials}) > 1 and "backbone" not in winner.params
    )
    subsets = len({trial.photos for trial in summary.trials}) > 1
    rows: list[list[Cell]] = [
        [
            trial.number,
            *[trial.network] * several,
            *[trial.photos] * subsets,
            *map(shown, trial.params.values()),
            trial.seed,
            "winner" if trial is winner else trial.status,
            len(trial.val_loss),
            trial.best_epoch or None,
            percent(trial.accuracy),
            None if trial.loss is None else Number(trial.loss, ".4g"),
        ]
        for trial in _best_first(summary.trials, winner)[:_MOST_ROWS]
    ]
    columns = [
        "Trial",
        *["Network"] * several,
        *["Photos"] * subsets,
        *winner.params,
        "Seed",
        "Status",
        "Epochs",
        "Best epoch",
        score,
        "Loss",
    ]
    return Table(
        "Trials",
        columns,
        rows,
        f"Validation scores of {len(rows)} of {len(summary.trials)} trials. trials.csv has all.",
    )


def _cuts_table(cuts: Sequence[Cut]) -> Table:
    rows: list[list[Cell]] = [
        [
            f"{cut.step}. {STEP_NAMES[cut.step]}",
            cut.optimizer,
            Number(cut.learning_rate, "g"),
            cut.batch_size,
            percent(cut.score),
            percent(cut.bar),
            cut.against,
            cut.result,
        ]
        for cut in cuts
    ]
    return Table(
        "Decisions",
        ["Step", "Optimizer", "Rate", "Batch", "Score %", "Bar %", "The bar is", "Result"],
        rows,
    )
