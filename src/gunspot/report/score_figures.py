"""Figures of how a model scored, and how it learned."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gunspot.metrics.curves import Labels, Scores, precision_recall_curve, roc_curve
from gunspot.metrics.evaluation import Evaluation
from gunspot.report.drawing import BLUE, GREY, ORANGE, as_svg


class Learning(Protocol):
    @property
    def train_loss(self) -> Sequence[float]: ...
    @property
    def val_loss(self) -> Sequence[float]: ...
    @property
    def val_accuracy(self) -> Sequence[float]: ...


@as_svg
def roc_and_precision(
    labels: Labels, scores: Scores, result: Evaluation, title: str = ""
) -> Figure:
    figure = Figure((10, 3.7))
    roc, precision = figure.subplots(1, 2)
    roc.plot(*roc_curve(labels, scores), color=BLUE)
    # False alarms matter when they are rare, so the axis opens up its low end.
    roc.set_xscale("symlog", linthresh=0.01, linscale=0.6)
    roc.set(
        title=f"ROC curve, area {result.auc:.4f}",
        xlabel="False-alarm rate (linear to 1%, then logarithmic)",
        ylabel="Recall",
        xlim=(-0.0005, 1),
    )
    recalls, precisions = precision_recall_curve(labels, scores)
    precision.step([0, *recalls], [precisions[0], *precisions], color=BLUE)
    precision.set(
        title="Precision against recall", xlabel="Recall", ylabel="Precision", xlim=(0, 1.02)
    )
    marks = ((result.false_alarm_rate, result.recall), (result.recall, result.precision))
    for axes, mark in zip((roc, precision), marks, strict=True):
        axes.plot(
            *np.array(mark, dtype=float),
            "o",
            color=ORANGE,
            label=f"Threshold {result.threshold:.3g}",
        )
        axes.set_ylim(0, 1.03)
        axes.legend(loc="lower center")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    _title(figure, title)
    return figure


@as_svg
def learning_curves(
    winner: Learning,
    epoch: int,
    others: Sequence[Learning] = (),
    title: str = "",
    score: str = "accuracy",
) -> Figure:
    figure = Figure((10, 3.7))
    loss, accuracy = figure.subplots(1, 2)
    epochs = np.arange(1, len(winner.val_loss) + 1)
    loss.plot(epochs, winner.train_loss, color=ORANGE, marker=".", markersize=3, label="Training")
    loss.plot(epochs, winner.val_loss, color=BLUE, marker=".", markersize=3, label="Validation")
    loss.set(title="Loss of the winner", ylim=(0, None))
    accuracy.plot(
        epochs, winner.val_accuracy, color=BLUE, marker=".", markersize=3, label="Winner", zorder=3
    )
    if others:
        _draw_others(accuracy, others, min(winner.val_accuracy), max(winner.val_accuracy))
    accuracy.set_title(f"Validation {score}")
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (loss, accuracy):
        axes.axvline(
            epoch, color="#333", linestyle=":", linewidth=1, label=f"Chosen epoch, {epoch}"
        )
        axes.set_xlabel("Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    _title(figure, title)
    return figure


def _draw_others(axes: Axes, others: Sequence[Learning], low: float, high: float) -> None:
    lines = [list(enumerate(other.val_accuracy, 1)) for other in others if other.val_accuracy]
    axes.add_collection(
        LineCollection(lines, colors=GREY, linewidths=0.6, alpha=0.6, label="Other trials")
    )
    # Trials near chance would flatten all that matters against the top.
    axes.set_ylim(max(0, min(low, high - 0.08) - 0.01), min(1.003, high + 0.01))


def _title(figure: Figure, title: str) -> None:
    if title:
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
