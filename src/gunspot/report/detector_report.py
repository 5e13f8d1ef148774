"""report.html of a detector."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image

from gunspot.base.errors import ImageError
from gunspot.dataset.photos import Photo
from gunspot.media.images import read_image
from gunspot.media.outputs import jpeg
from gunspot.metrics.detection import Boxes, BoxEvaluation, overlaps
from gunspot.report import score_figures
from gunspot.report.drawing import PALETTE, as_svg
from gunspot.report.page import write_page
from gunspot.report.run_report import folders_table, trials_table
from gunspot.report.search_figures import shown
from gunspot.report.summary import Summary
from gunspot.report.table import Cell, Table, percent
from gunspot.runtime.detections import TRUE_COLOUR, draw_boxes
from gunspot.runtime.evaluate import Examined

_SHOWN = 12
_SIDE = 224
_CONTEXT = 4
_LEAST_VIEW = 112


def write_detector_report(
    path: Path, summary: Summary, photos: Sequence[Photo], seen: Examined
) -> None:
    """`photos` and `seen` are those of the test split."""
    threshold = next(iter(summary.test_boxes.values())).box_threshold
    kinds: dict[str, list[tuple[int, Boxes]]] = {"Found": [], "Missed": [], "False boxes": []}
    for index, (truth, found) in enumerate(zip(seen.truth, seen.found, strict=True)):
        drawn = found[found[:, 4] >= threshold]
        matches = overlaps(truth, drawn)[0] >= 0.5
        kinds["Found"] += [(index, box) for box in truth[matches.any(1)]]
        kinds["Missed"] += [(index, box) for box in truth[~matches.any(1)]]
        kinds["False boxes"] += [(index, box) for box in drawn[~matches.any(0)]]
    galleries = {
        title: [
            (
                photos[i].name,
                _close_up(photos[i].path, box, seen.truth[i], seen.found[i], threshold),
            )
            for i, box in own[:: max(1, len(own) // _SHOWN)][:_SHOWN]
        ]
        for title, own in kinds.items()
    }
    winner = summary.winning_trial
    write_page(
        path,
        "detector.html",
        summary=summary,
        threshold=threshold,
        galleries=galleries,
        results=_results_table(summary),
        curves=_recall_curves(summary.test_boxes),
        learning=score_figures.learning_curves(winner, summary.epoch, score="AP50 on scenes"),
        chosen={name: shown(value) for name, value in summary.winner.items()},
        trials=trials_table(summary, "AP50 %"),
        folders=folders_table(summary),
    )


def _results_table(summary: Summary) -> Table:
    def column(result: BoxEvaluation) -> dict[str, Cell]:
        cells: dict[str, Cell] = {
            "AP50 %": percent(result.ap50),
            "AP over overlaps of 0.5 to 0.95, %": percent(result.ap),
        }
        cells |= {
            f"AP50 on {size} guns, %": percent(ap) for size, ap in result.ap50_by_size.items()
        }
        cells |= {
            f"Recall at {rate} false boxes an image": str(recall)
            for rate, recall in result.recall_at_false_boxes.items()
        }
        return cells | {
            "Recall at the threshold": str(result.box_recall),
            "False boxes at the threshold": f"{result.false_boxes} in {result.images} images",
            "Images with no gun that get a box": str(result.empty_images_flagged),
        }

    columns = [column(result) for result in summary.test_boxes.values()]
    rows: list[list[Cell]] = [[name, *(own[name] for own in columns)] for name in columns[0]]
    note = (
        "A gun is found by a box that overlaps it by half (IoU). Small is under 32 x 32 pixels, "
        "and large over 96 x 96. Only the threshold's rows were fixed before the test."
    )
    return Table("Results", ["Measure", *summary.test_boxes], rows, note)


@as_svg
def _recall_curves(results: Mapping[str, BoxEvaluation]) -> Figure:
    figure = Figure((10, 3.7))
    axes = figure.subplots()
    for index, (name, result) in enumerate(results.items()):
        colour = PALETTE[index % len(PALETTE)]
        axes.step(
            *np.array([(0, 0), *result.curve]).T, where="post", color=colour, label=f" {name}"
        )
        axes.plot(
            result.false_boxes / result.images, result.box_recall.value or 0, "o", color=colour
        )
    axes.set_xscale("symlog", linthresh=0.01, linscale=0.6)
    axes.set(xlabel="False boxes per image", ylabel="Recall", xlim=(-0.0005, 2), ylim=(0, 1.03))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right")
    return figure


def _close_up(photo: Path, box: Boxes, truth: Boxes, found: Boxes, threshold: float) -> bytes:
    try:
        image = read_image(photo).image
    except ImageError:  # It was moved since it was scored. The report still stands.
        return jpeg(Image.new("RGB", (_SIDE, _SIDE), "lightgrey"))
    side = min(max(_CONTEXT * (box[2:4] - box[:2]).max(), _LEAST_VIEW), max(image.size))
    room = np.maximum(np.array(image.size) - side, 0)
    corner = np.tile(((box[:2] + box[2:4] - side) / 2).clip(0, room), 2)
    view = image.crop(tuple(corner + np.array([0, 0, side, side]))).resize((_SIDE, _SIDE))
    drawn = found[found[:, 4] >= threshold]
    drawn[:, :4] = (drawn[:, :4] - corner) * _SIDE / side
    return jpeg(
        draw_boxes(draw_boxes(view, (truth - corner) * _SIDE / side, TRUE_COLOUR), drawn), 80
    )
