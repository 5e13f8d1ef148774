"""A trial's settings, and what came of it."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, field_validator

from gunspot.base.settings import unknown
from gunspot.models.spec import HeadShape, NetworkSpec
from gunspot.train.hyper import INTERNALS, Fraction, Hyper
from gunspot.train.optimizers import OPTIMIZERS

CHANCE = 0.5


class Trial(Hyper, HeadShape, NetworkSpec):
    """All that decides a training's result. Any field but the seed can be searched."""

    dropout: Fraction = 0.0
    batch_size: int = Field(32, ge=2, le=65536)
    epochs: int = Field(10, ge=1, le=10000)
    """The length of the full run, which schedules span. A strategy may stop it early."""
    stage_rate: float = Field(1.0, gt=0)
    """What the learning rate is multiplied by in the unfrozen stages."""
    choose_by: Literal["accuracy", "loss"] = "accuracy"
    """What picks the epoch and ranks the trials, on validation data."""
    seed: int = 0

    @field_validator("optimizer")
    @classmethod
    def _known_optimizer(cls, name: str) -> str:
        if name.lower() not in OPTIMIZERS:
            raise ValueError(unknown("optimizer", name, OPTIMIZERS))
        return name.lower()

    @property
    def key(self) -> str:
        """Equal for trials that would train alike. New fields with defaults do not change it."""
        ignored = self.unused
        values = {
            name: getattr(self, name)
            for name, default in _DEFAULTS.items()
            if name not in ignored and getattr(self, name) != default
        }
        return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def unused(self) -> frozenset[str]:
        """The fields that have no effect on this trial."""
        internals = INTERNALS.difference(OPTIMIZERS[self.optimizer].uses)
        return internals if self.layers else internals | {"width", "activation", "dropout"}

    def changed(self, **changes: Any) -> "Trial":
        return self.model_copy(update=changes)


_DEFAULTS = {name: field.default for name, field in Trial.model_fields.items()}


@dataclass(frozen=True)
class Curves:
    """One value per epoch. Accuracy is the mean of the two classes', so chance is one half."""

    train_loss: tuple[float, ...] = ()
    val_loss: tuple[float, ...] = ()
    val_accuracy: tuple[float, ...] = ()
    diverged: bool = False
    """The loss stopped being finite. The curves end before that epoch."""
    seconds: float = 0.0
    """Core or GPU time, with a stack's time divided among its trials."""
    by_loss: bool = False

    @property
    def epochs(self) -> int:
        return len(self.val_loss)

    @property
    def best_epoch(self) -> int:
        """Counted from 1. Ties go to the other measure, then to the earlier epoch."""
        return min(range(1, self.epochs + 1), key=self.rank_at, default=0)

    def rank_at(self, epoch: int) -> tuple[float, float, int]:
        """Sorts best first."""
        errors, loss = -self.val_accuracy[epoch - 1], self.val_loss[epoch - 1]
        return (loss, errors, epoch) if self.by_loss else (errors, loss, epoch)

    @property
    def best_rank(self) -> tuple[float, float, int]:
        return self.rank_at(self.best_epoch)

    @property
    def last_accuracy(self) -> float:
        """The paper's score."""
        return CHANCE if self.diverged else self.val_accuracy[-1]

    @property
    def best_accuracy(self) -> float:
        return CHANCE if self.diverged else self.val_accuracy[self.best_epoch - 1]
