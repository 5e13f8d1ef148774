"""What `compare` found, as tables and as a page."""

from dataclasses import dataclass
from pathlib import Path

from gunspot.metrics.paired import PairedTest
from gunspot.report.page import write_page
from gunspot.report.summary import Spent, Summary
from gunspot.report.table import Cell, Number, Table, percent

_SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    photos: int
    """How many test photos the two share."""
    test: PairedTest
    adjusted_p_value: float

    @property
    def better(self) -> str | None:
        """None where chance could explain the difference."""
        if self.adjusted_p_value >= _SIGNIFICANT:
            return None
        return self.first if self.test.difference.value > 0 else self.second


@dataclass(frozen=True)
class StrategyResult:
    """Accuracy, epochs and seconds are medians over the strategy's searches."""

    strategy: str
    searches: list[list[Spent]]
    accuracy: float
    epochs: float
    seconds: float
    target: float
    """The grid's best validation accuracy, or with no grid, the best strategy's."""
    reached: int
    epochs_to_target: float | None


@dataclass(frozen=True)
class Comparison:
    runs: dict[str, Summary]
    pairs: list[Pair]
    strategies: list[StrategyResult]

    @property
    def tables(self) -> list[Table]:
        return [self._runs(), self._pairs(), *([self._strategies()] if self.strategies else [])]

    def write_page(self, path: Path) -> None:
        from gunspot.report.search_figures import best_over_compute  # Matplotlib is slow to import.

        searches = {result.strategy: result.searches for result in self.strategies}
        figure = best_over_compute(searches) if searches else None
        write_page(path, "comparison.html", tables=self.tables, over_compute=figure)

    def _runs(self) -> Table:
        rows: list[list[Cell]] = [
            [
                name + " (synthetic)" * run.synthetic,
                run.winner["backbone"],
                run.strategy,
                percent(run.test.accuracy),
                "{:.2%} to {:.2%}".format(*run.test.intervals["accuracy"]),
                run.test.fn,
                run.test.fp,
                run.test.rates["accuracy"].total,
            ]
            for name, run in self.runs.items()
        ]
        columns = [
            "Run",
            "Backbone",
            "Strategy",
            "Accuracy %",
            "95% interval",
            "Missed",
            "False alarms",
            "Photos",
        ]
        return Table(
            "Test results",
            columns,
            rows,
            "Choosing among many runs by these figures makes the chosen one's too high.",
        )

    def _pairs(self) -> Table:
        rows: list[list[Cell]] = [
            [
                pair.first,
                pair.second,
                pair.photos,
                pair.test.only_first,
                pair.test.only_second,
                percent(pair.test.difference.value, "+.2f"),
                f"{100 * pair.test.difference.low:+.2f} to {100 * pair.test.difference.high:+.2f}",
                Number(pair.adjusted_p_value, ".3g"),
                pair.better or "not shown",
            ]
            for pair in self.pairs
        ]
        columns = [
            "A",
            "B",
            "Photos",
            "Only A right",
            "Only B right",
            "A less B, points",
            "95% interval",
            "p",
            "Better",
        ]
        note = "McNemar's exact test on the test photos that both share, with Holm's correction."
        return Table("Paired tests", columns, rows, note)

    def _strategies(self) -> Table:
        rows: list[list[Cell]] = [
            [
                result.strategy,
                len(result.searches),
                percent(result.accuracy),
                Number(result.epochs, ".0f"),
                Number(result.seconds, ".1f"),
                result.reached,
                None if result.epochs_to_target is None else Number(result.epochs_to_target, ".0f"),
            ]
            for result in self.strategies
        ]
        columns = [
            "Strategy",
            "Searches",
            "Best validation %",
            "Epochs",
            "Core seconds",
            "Reached target",
            "Epochs to target",
        ]
        target = self.strategies[0].target
        note = f"Medians over the searches, which differ in --seed. The target is {target:.2%}."
        return Table("Strategies", columns, rows, note)
