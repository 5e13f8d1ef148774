"""The paper's Tables 2 to 5 and Figures 3 to 8, as files and as a section of the report."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from gunspot.base.files import write_text
from gunspot.dataset.photos import Photo
from gunspot.metrics.evaluation import confusion_rates
from gunspot.metrics.rates import Rate
from gunspot.report import published
from gunspot.report.claims import METHOD, judge_claims
from gunspot.report.gallery import mistakes, photo_sheet
from gunspot.report.score_figures import learning_curves, roc_and_precision
from gunspot.report.study import Best, NetworkStudy, Reproduction, Row
from gunspot.report.table import Cell, Number, Table, percent

_NUMBERS = {
    "alexnet": {"table": 5, "curves": 4, "roc": 6},
    "inception": {"table": 4, "curves": 5, "roc": 7},
}
"""Where the paper shows each network."""
_SCALED = (
    " Scaled AlexNet has 67-pixel inputs and a quarter of the width; the paper's is full size."
)


def write_study(folder: Path, study: Reproduction, test_photos: Sequence[Photo]) -> dict[str, Any]:
    """Write tables/ and figures/, and return what the report's template needs."""
    tables = {"table2": _long_runs(study, tuned=False), "table3": _long_runs(study, tuned=True)}
    figures = {"figure3": _samples(test_photos)}
    labels = np.array([photo.positive for photo in test_photos])
    for network in study.networks:
        if best := network.best:
            name, title = _label(network, "table", "Table")
            tables[name] = _best_model(title, network, best)
            name, title = _label(network, "curves", "Figure")
            figures[name] = learning_curves(best, best.epoch, title=title)
            name, title = _label(network, "roc", "Figure")
            figures[name] = roc_and_precision(labels, np.array(best.test_scores), best.test, title)
            figures[f"figure8-{network.key}"] = _misclassified(network, best, test_photos)
    claims = judge_claims(study)
    rows: list[list[Cell]] = [
        [c.text, c.verdict, c.test, "; ".join(map(str, c.contrasts))] for c in claims
    ]
    verdicts = Table(
        "The paper's claims", ["Claim", "Verdict", "Test", "Differences"], rows, METHOD
    )
    for name, table in (tables | {"claims": verdicts}).items():
        table.save(folder / "tables" / name)
    for name, svg in figures.items():
        write_text(folder / "figures" / f"{name}.svg", svg)
    return {
        "tables": dict(sorted(tables.items())),
        "figures": dict(sorted(figures.items())),
        "claims": claims,
        "method": METHOD,
    }


def _label(network: NetworkStudy, part: str, kind: str) -> tuple[str, str]:
    """A file name and a title."""
    if network.key not in _NUMBERS:
        return f"{part}-{network.key}", f"The best {network.name}"
    number = _NUMBERS[network.key][part]
    return f"{kind.lower()}{number}", f"{kind} {number}. The best {network.name}"


def _long_runs(study: Reproduction, *, tuned: bool) -> Table:
    rows = [
        _long_run(study, network, row, tuned)
        for network in study.networks
        for row in (network.finalists if tuned else network.baselines)
    ]
    columns = ["Network", "Optimizer", "Epochs", "Batch", "Rate", "TP", "TN", "Accuracy %", "SD"]
    columns += ["Change", "Paper's batch", "Paper's rate"] * tuned + ["Paper's accuracy %"]
    note = (
        f"Test split, after the last epoch: mean and standard deviation of {study.seeds} seed(s). "
        f"TP is out of {study.test_positives} and TN out of {study.test_negatives}."
    )
    if tuned:
        note += " Change is in points, against Table 2."
        note += " A starred cell was cut and then restored." * any(
            row.restored for n in study.networks for row in n.finalists
        )
    note += _SCALED * any("scaled" in network.name for network in study.networks)
    return Table("Table 3. Tuned runs" if tuned else "Table 2. Default runs", columns, rows, note)


def _long_run(study: Reproduction, network: NetworkStudy, row: Row, tuned: bool) -> list[Cell]:
    accuracy = study.test_accuracy(row)
    paper = (published.TABLE_3 if tuned else published.TABLE_2).get((network.key, row.optimizer))
    cells: list[Cell] = [
        network.name,
        row.optimizer + "*" * row.restored,
        network.epochs,
        row.batch_size,
        Number(row.learning_rate, "g"),
        Number(fmean(row.tp), ".1f"),
        Number(fmean(row.tn), ".1f"),
        percent(fmean(accuracy)),
        percent(stdev(accuracy)) if len(accuracy) > 1 else None,
    ]
    if tuned:
        baseline = next(other for other in network.baselines if other.optimizer == row.optimizer)
        cells.append(percent(fmean(accuracy) - fmean(study.test_accuracy(baseline)), "+.2f"))
        cells += [paper.batch_size, Number(paper.learning_rate, "g")] if paper else [None, None]
    return [*cells, percent(paper.accuracy) if paper else None]


def _best_model(title: str, network: NetworkStudy, best: Best) -> Table:
    def row(
        source: str, settings: list[Cell], counts: tuple[int, int, int, int], auc: float | None
    ) -> list[Cell]:
        tp, fp, tn, fn = counts
        rates = confusion_rates(*counts)
        shown = [_with_interval(rates[name]) for name in ("accuracy", "precision", "recall")]
        return [
            source,
            *settings,
            tp,
            fn,
            fp,
            tn,
            *shown,
            None if auc is None else Number(auc, ".4f"),
        ]

    test = best.test
    ours: list[Cell] = [
        best.optimizer,
        best.batch_size,
        Number(best.learning_rate, "g"),
        best.epoch,
    ]
    rows = [row(network.name, ours, (test.tp, test.fp, test.tn, test.fn), test.auc)]
    note = "In brackets, the 95% interval."
    if paper := published.BEST.get(network.key):
        run, size = paper.run, published.PER_CLASS
        theirs: list[Cell] = ["nadam", run.batch_size, Number(run.learning_rate, "g"), paper.epoch]
        rows.append(
            row("The paper", theirs, (run.tp, size - run.tn, run.tn, size - run.tp), paper.auc)
        )
        note += " The paper's precision and recall are recomputed from its counts."
    if paired := best.against_baseline:
        note += (
            f" Against the best default run ({best.baseline}), the winner gains "
            f"{100 * paired.difference.value:+.2f} points; "
            f"McNemar's exact test gives p = {paired.p_value:.2g}."
        )
    columns = [
        "Model",
        "Optimizer",
        "Batch",
        "Rate",
        "Epoch",
        "TP",
        "FN",
        "FP",
        "TN",
        "Accuracy %",
        "Precision %",
        "Recall %",
        "ROC AUC",
    ]
    return Table(title, columns, rows, note + _SCALED * ("scaled" in network.name))


def _with_interval(rate: Rate) -> str:
    low, high = rate.interval
    return (
        ""
        if rate.value is None
        else f"{100 * rate.value:.2f} ({100 * low:.1f} to {100 * high:.1f})"
    )


def _samples(photos: Sequence[Photo]) -> str:
    chosen = [
        (photo.path, "Handgun" if kind else "No handgun")
        for kind in (True, False)
        for photo in [photo for photo in photos if photo.positive == kind][:6]
    ]
    return photo_sheet(chosen, "Figure 3. Samples of both classes")


def _misclassified(network: NetworkStudy, best: Best, photos: Sequence[Photo]) -> str:
    wrong = mistakes(photos, np.array(best.test_scores), best.test.threshold)
    shown = [
        (m.photo.path, f"{'Missed' if m.photo.positive else 'False alarm'}, {m.score:.2f}")
        for m in wrong[:12]
    ]
    return photo_sheet(
        shown,
        f"Figure 8. {len(shown)} of the {len(wrong)} mistakes of {network.name}, with their scores",
    )
