"""What summary.json holds. The report is drawn from it, and `compare` reads it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from gunspot.dataset.photos import SetAside
from gunspot.dataset.shortcuts import Shortcut
from gunspot.metrics.detection import BoxEvaluation
from gunspot.metrics.evaluation import Evaluation
from gunspot.metrics.rates import Rate

SUMMARY_FILE = "summary.json"
PREDICTIONS_FILE = "predictions.csv"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class TrialRow(Record):
    """One trial with one seed, as far as it was trained. All scores are on validation data."""

    number: int
    configuration: str
    """Shared by the seeds of one configuration."""
    network: str
    photos: str = "all"
    """What it trained and was scored on: "all", a number of them, or a screen's "unsure" ones."""
    seed: int
    params: dict[str, Any]
    """The settings that were searched."""
    status: Literal["complete", "stopped", "diverged"]
    best_epoch: int
    seconds: float
    train_loss: tuple[float, ...]
    val_loss: tuple[float, ...]
    val_accuracy: tuple[float, ...]

    @property
    def accuracy(self) -> float | None:
        return None if self.status == "diverged" else self.val_accuracy[self.best_epoch - 1]

    @property
    def loss(self) -> float | None:
        return None if self.status == "diverged" else self.val_loss[self.best_epoch - 1]


class Spent(Record):
    """The best validation accuracy that a search had seen by the time it had done this much."""

    epochs: int
    seconds: float
    accuracy: float


class Cut(Record):
    """A decision of the paper's procedure."""

    network: str
    step: int
    optimizer: str
    learning_rate: float
    batch_size: int
    score: float
    bar: float
    against: str
    result: str


class Member(Record):
    """A network in the model. The first scores every photo, and any others are its experts."""

    trial: int
    size: int
    weight: float
    """What its log-odds are multiplied by, where all members are asked."""


class OperatingPoint(Record):
    """A threshold set on validation data for a false-alarm rate, and its test results."""

    target: float
    threshold: float
    recall: Rate
    false_alarms: Rate


class DataSummary(Record):
    folder: str
    hash: str
    positive_folders: tuple[str, ...]
    counts: dict[str, dict[str, int]]
    """Photos by class folder, then by split."""
    photos_with_copies: int
    groups_of_copies: int
    largest_group: int
    set_aside: list[SetAside]
    shortcuts: list[Shortcut]


class Notice(Record):
    text: str
    severe: bool = False
    """The test figures cannot be trusted."""


class Tally(Record):
    guns: int
    found: int
    false_boxes: int


class Adaptation(Record):
    """A detector against the one that it started from, on each folder's validation images."""

    accepted: bool
    threshold: float
    """Of the new one."""
    before: dict[str, Tally]
    after: dict[str, Tally]


class Summary(Record):
    format: Literal[1] = 1
    command: str
    synthetic: bool
    strategy: str
    test: Evaluation
    validation: Evaluation
    test_boxes: dict[str, BoxEvaluation] = {}
    validation_boxes: dict[str, BoxEvaluation] = {}
    """A detector's, for each folder of photos."""
    adaptation: Adaptation | None = None
    winner: dict[str, Any]
    """Every setting of the chosen trial."""
    winner_number: int
    epoch: int
    members: list[Member] = []
    asked_share: float = 0.0
    """The share of validation photos that go on to the experts."""
    calibration_error: float | None = None
    operating_points: list[OperatingPoint]
    small_gun_recall: Rate | None
    notices: list[Notice]
    export_gap: float
    """The largest difference between the scores of ONNX Runtime and PyTorch."""
    data: DataSummary
    settings: dict[str, Any]
    versions: dict[str, str]
    importance: dict[str, float]
    cuts: list[Cut]
    spent: list[Spent]
    trials: list[TrialRow]

    @property
    def winning_trial(self) -> TrialRow:
        return self.trials[self.winner_number]
