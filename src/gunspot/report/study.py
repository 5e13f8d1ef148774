"""What study.json holds: the results of `reproduce`, from which its tables and verdicts follow."""

from typing import Literal

from gunspot.metrics.evaluation import Evaluation
from gunspot.metrics.paired import PairedTest
from gunspot.report.summary import Record

STUDY_FILE = "study.json"


class Cell(Record):
    optimizer: str
    learning_rate: float
    batch_size: int
    accuracy: list[list[float]]
    """On validation data, by seed and then by epoch. From a divergence on it is one half."""


class Row(Cell):
    """A long run, scored on the test split after its last epoch."""

    tp: list[float]
    """By seed, as is `tn`. A diverged run gets half of each class."""
    tn: list[float]
    restored: bool = False


class Best(Record):
    """A network's winner, at its best epoch."""

    optimizer: str
    learning_rate: float
    batch_size: int
    epoch: int
    test: Evaluation
    test_scores: list[float]
    train_loss: list[float]
    val_loss: list[float]
    val_accuracy: list[float]
    baseline: str | None
    """The optimizer whose default run scored best on validation data after its last epoch."""
    against_baseline: PairedTest | None


class NetworkStudy(Record):
    key: str
    name: str
    epochs: int
    screen: list[Cell]
    grid: list[Cell]
    baselines: list[Row]
    finalists: list[Row]
    best: Best | None
    """None if every run diverged."""


class Reproduction(Record):
    format: Literal[1] = 1
    seeds: int
    test_positives: int
    test_negatives: int
    networks: list[NetworkStudy]

    def test_accuracy(self, row: Row) -> list[float]:
        total = self.test_positives + self.test_negatives
        return [(tp + tn) / total for tp, tn in zip(row.tp, row.tn, strict=True)]
