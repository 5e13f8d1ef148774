"""Figures of a search: its grid, its axes, its cuts and its cost."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from gunspot.report.drawing import BLUE, GREEN, ORANGE, PALETTE, RED, as_svg
from gunspot.report.summary import Cut, Spent, TrialRow

_MOST_ROWS, _MOST_COLUMNS = 16, 24
_CUT_STYLES = {
    "kept": (BLUE, "o"),
    "cut": (RED, "x"),
    "restored": (GREEN, "s"),
    "carried on": (ORANGE, "D"),
}
STEP_NAMES = {
    2: "Cut optimizers",
    4: "Cut by rate",
    5: "Cut against the defaults",
    6: "Restore",
    8: "Cut cells that got worse",
    9: "Finalists",
}


def shown(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def levels(trials: Sequence[TrialRow], name: str) -> list[Any]:
    values = {trial.params[name] for trial in trials}
    return sorted(
        values, key=lambda value: (1, 0, value) if isinstance(value, str) else (0, value or 0, "")
    )


def heat_map_axes(trials: Sequence[TrialRow]) -> list[str]:
    """The settings for the rows, then the columns. Empty if the search is no grid that fits."""
    names = sorted(
        trials[0].params, key=lambda name: (name != "optimizer", name != "learning_rate")
    )[:3]
    counts = [len(levels(trials, name)) for name in names]
    if not names or counts[0] > _MOST_ROWS or math.prod(counts) > 2 * len(trials):
        return []
    return (
        names
        if math.prod(counts[1:]) <= _MOST_COLUMNS
        else names[:2]
        if counts[1] <= _MOST_COLUMNS
        else []
    )


@as_svg
def heat_map(trials: Sequence[TrialRow], winner: TrialRow) -> Figure:
    """Each cell is a mean over seeds, and the best over any further settings."""
    down, *across = heat_map_axes(trials)

    def column(trial: TrialRow) -> tuple[int, ...]:
        return tuple(order[name].index(trial.params[name]) for name in across)

    order = {name: levels(trials, name) for name in (down, *across)}
    columns = sorted({column(trial) for trial in trials})
    seeds: dict[tuple[int, int, str], list[float]] = defaultdict(list)
    for trial in trials:
        place = order[down].index(trial.params[down]), columns.index(column(trial))
        seeds[*place, trial.configuration].append(
            math.nan if trial.accuracy is None else trial.accuracy
        )
    cells = np.full((len(order[down]), len(columns)), np.nan)
    for (row, col, _), scores in seeds.items():
        cells[row, col] = np.fmax(cells[row, col], fmean(scores))

    figure = Figure((min(10, 3 + 0.9 * len(columns)), 1.1 + 0.36 * len(cells)))
    axes = figure.subplots()
    low, high = np.nanquantile(cells, 0.15) - 1e-3, np.nanmax(cells)
    axes.pcolormesh(cells, cmap="Blues", vmin=low, vmax=high, edgecolors="white", linewidth=1)
    for row, col in {key[:2] for key in seeds}:
        value = cells[row, col]
        text = "diverged" if math.isnan(value) else f"{100 * value:.1f}"
        ink = "white" if value > low + 0.55 * (high - low) else "#111"
        axes.text(col + 0.5, row + 0.5, text, ha="center", va="center", color=ink, fontsize=8.5)
    x, y = columns.index(column(winner)), order[down].index(winner.params[down])
    axes.plot(
        [x, x + 1, x + 1, x, x], [y, y, y + 1, y + 1, y], color=ORANGE, linewidth=2.5, clip_on=False
    )
    labels = [
        "\n".join(shown(order[name][i]) for name, i in zip(across, col, strict=True))
        for col in columns
    ]
    axes.set_xticks(np.arange(len(columns)) + 0.5, labels)
    axes.set_yticks(np.arange(len(cells)) + 0.5, map(shown, order[down]))
    axes.set(xlabel=", then ".join(across), ylabel=down, ylim=(len(cells), 0), frame_on=False)
    axes.tick_params(length=0)
    axes.grid(False)
    return figure


@as_svg
def axis_plots(trials: Sequence[TrialRow], winner: TrialRow) -> Figure:
    """Score against each searched setting. Diverged trials are crosses along the bottom."""
    names = list(winner.params)
    across = min(3, len(names))
    rows = math.ceil(len(names) / across)
    figure = Figure((10, 3 * rows))
    scores = np.array([trial.accuracy for trial in trials], dtype=float)
    floor = min(np.nanquantile(scores, 0.15), np.nanmax(scores) - 0.02)
    for index, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, across, index)
        values = levels(trials, name)
        if len(values) > 8 and all(isinstance(value, int | float) for value in values):
            x = np.array([trial.params[name] for trial in trials], dtype=float)
            axes.set_xscale("log" if 0 < 20 * values[0] < values[-1] else "linear")
        else:
            x = np.array([values.index(trial.params[name]) for trial in trials])
            axes.set_xticks(range(len(values)), map(shown, values), rotation=30, ha="right")
        low, diverged = scores < floor, np.isnan(scores)
        axes.plot(x[~low], scores[~low], "o", color=BLUE, alpha=0.45, markersize=4)
        axes.plot(x[low], np.full(low.sum(), floor), "v", color=BLUE, alpha=0.45, markersize=4)
        axes.plot(x[diverged], np.full(diverged.sum(), floor), "x", color=RED)
        axes.plot(x[trials.index(winner)], scores[trials.index(winner)], "o", color=ORANGE)
        axes.set_title(name)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


@as_svg
def importance_bars(shares: Mapping[str, float]) -> Figure:
    figure = Figure((10, 0.7 + 0.3 * len(shares)))
    axes = figure.subplots()
    bars = axes.barh(list(shares), list(shares.values()), color=BLUE, height=0.6)
    axes.bar_label(bars, fmt="{:.0%}", padding=4)
    axes.set(xlim=(0, 1.05), ylim=(len(shares) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


@as_svg
def cuts_figure(cuts: Sequence[Cut]) -> Figure:
    """One network's decisions: a panel per step, each trial beside the bar that it had to reach."""
    # A restored cell is drawn where it fell, which for step 6 is beside step 5.
    steps = sorted({cut.step for cut in cuts} - {6})
    names = sorted({cut.optimizer for cut in cuts})
    figure = Figure((10, 1.3 + 0.55 * len(names)))
    for axes, step in zip(
        figure.subplots(1, len(steps), sharey=True, squeeze=False)[0], steps, strict=True
    ):
        here = [cut for cut in cuts if cut.step == step or (cut.step, step) == (6, 5)]
        for row, name in enumerate(names):
            own = [cut for cut in here if cut.optimizer == name]
            for cut, y in zip(
                own, np.linspace(row - 0.48, row + 0.48, len(own) + 2)[1:-1], strict=True
            ):
                colour, marker = _CUT_STYLES[cut.result]
                axes.plot(
                    [cut.bar, cut.score],
                    [y, y],
                    color=colour,
                    linewidth=0.6,
                    alpha=0.5,
                    marker="|",
                    markevery=[0],
                    markeredgecolor="black",
                    markersize=6,
                )
                axes.plot(cut.score, y, marker, color=colour, markersize=4)
        axes.set_title(f"{step}. {STEP_NAMES[step]}", fontsize=9)
        axes.set_yticks(range(len(names)), names)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.locator_params("x", nbins=3)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    keys = [
        Line2D([], [], color=c, marker=m, linestyle="", label=name)
        for name, (c, m) in _CUT_STYLES.items()
    ]
    keys.append(Line2D([], [], color="black", marker="|", linestyle="", label="the bar to reach"))
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure


def best_by(search: Sequence[Spent], epochs: float) -> float:
    """The best accuracy that a search had seen after so many epochs of training."""
    return max((point.accuracy for point in search if point.epochs <= epochs), default=0.5)


@as_svg
def best_over_compute(searches: Mapping[str, Sequence[Sequence[Spent]]]) -> Figure:
    """For each strategy, the median of its searches, and the band from worst to best."""
    figure = Figure((10, 4))
    axes = figure.subplots()
    for index, (name, runs) in enumerate(searches.items()):
        start = max(run[0].epochs for run in runs)
        epochs = sorted({point.epochs for run in runs for point in run if point.epochs >= start})
        epochs = [*epochs[: -1 : len(epochs) // 400 + 1], epochs[-1]]
        best = np.array([[best_by(run, epoch) for epoch in epochs] for run in runs])
        colour = PALETTE[index % len(PALETTE)]
        axes.step(
            epochs, np.median(best, 0), where="post", color=colour, label=f"{name} ({len(runs)})"
        )
        axes.fill_between(
            epochs, best.min(0), best.max(0), step="post", color=colour, alpha=0.12, linewidth=0
        )
    finals = [run[-1].accuracy for runs in searches.values() for run in runs]
    axes.set(
        xscale="log",
        xlabel="Epochs trained, over all trials",
        ylabel="Best validation accuracy so far",
    )
    axes.set_ylim(min(finals) - 0.02, max(finals) + 0.004)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right", title="Strategy (searches)")
    return figure
