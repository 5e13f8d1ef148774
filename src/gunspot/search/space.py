"""A search space: for each setting of a trial, one value, a list of choices, or a range."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import Field, model_validator

from gunspot.base.errors import UsageError
from gunspot.base.settings import Settings, checked, unknown
from gunspot.models.backbones import network_defaults
from gunspot.models.spec import NetworkSpec
from gunspot.train.optimizers import PAPER_OPTIMIZERS
from gunspot.train.trial import Trial

Point = dict[str, Any]
"""A value for each axis that varies."""

MAX_TRIALS = 20_000
PAPER_GRID: dict[str, Any] = {
    "optimizer": list(PAPER_OPTIMIZERS),
    "batch_size": [32, 64, 128, 256],
    "learning_rate": [0.01, 0.001, 0.0001],
}
_SEARCHABLE = [name for name in Trial.model_fields if name != "seed"]
_WHOLE_NUMBERS = {
    *("batch_size", "epochs", "layers", "width", "unfrozen"),
    *("size", "read_size", "sample", "scenes"),
}
_OPEN_ENDED = {"learning_rate", "batch_size", "weight_decay", "epsilon", "width", "dropout"}
_NEAR_A_BOUND = 0.05


class Range(Settings):
    min: float
    max: float
    log: bool = False
    steps: int | None = Field(None, ge=2, le=1000)
    """Turns the range into this many evenly spaced choices."""

    @model_validator(mode="after")
    def _ordered(self) -> "Range":
        if self.min >= self.max:
            raise ValueError(f"min ({self.min:g}) must be below max ({self.max:g})")
        if self.log and self.min <= 0:
            raise ValueError(f"with log = true, min must be above 0, not {self.min:g}")
        return self

    def at(self, name: str, position: float) -> float:
        """The value at `position`, from 0 to 1."""
        if self.log:
            value = self.min * (self.max / self.min) ** position
        else:
            value = self.min + (self.max - self.min) * position
        if name in _WHOLE_NUMBERS:
            return round(value)
        return float(np.clip(float(f"{value:.6g}"), self.min, self.max))


Axis = tuple[Any, ...] | Range


@dataclass(frozen=True)
class Space:
    fixed: Mapping[str, Any]
    axes: Mapping[str, Axis]

    @classmethod
    def parse(cls, table: Mapping[str, Any], where: str = "") -> "Space":
        """Check every value of `table`. Errors start with `where`."""
        fixed: dict[str, Any] = {}
        axes: dict[str, Axis] = {}
        for name, given in table.items():
            axis = _parse_axis(name, given, where)
            if isinstance(axis, tuple) and len(axis) == 1:
                fixed[name] = axis[0]
            else:
                axes[name] = axis
        return cls(fixed, axes)

    def trial(self, point: Point) -> Trial:
        values = {**self.fixed, **point}
        return Trial(**{**network_defaults(values["backbone"]), **values})

    def choices(self, name: str) -> tuple[Any, ...]:
        """The values of a setting that is fixed or a list."""
        axis = self.axes[name] if name in self.axes else (self.fixed[name],)
        if isinstance(axis, Range):
            raise UsageError(
                f"{name} is a range, and this strategy needs a list. Give the range `steps`, "
                "or use --strategy random, bayes or halving."
            )
        return axis

    @property
    def grid_size(self) -> float:
        return math.prod(math.inf if isinstance(a, Range) else len(a) for a in self.axes.values())

    def grid(self) -> list[Point]:
        values = [self.choices(name) for name in self.axes]
        if self.grid_size > MAX_TRIALS:
            raise UsageError(
                f"The grid has {self.grid_size:,} points, over the limit of {MAX_TRIALS:,}. "
                "Shorten its lists, or use --strategy random or bayes."
            )
        return [dict(zip(self.axes, point, strict=True)) for point in itertools.product(*values)]

    def sample(self, count: int, seed: int) -> list[Point]:
        """Quasi-random points, which cover the space more evenly than random ones."""
        from scipy.stats import qmc  # Slow to import, and a grid does without it.

        if count >= self.grid_size:
            return self.grid()
        points: dict[str, Point] = {}
        sobol = qmc.Sobol(len(self.axes), seed=seed)
        # Lists make points repeat, so draw more than are needed.
        for row in sobol.random_base2(math.ceil(math.log2(count)) + 4).tolist():
            point = {
                name: axis.at(name, u) if isinstance(axis, Range) else axis[int(u * len(axis))]
                for (name, axis), u in zip(self.axes.items(), row, strict=True)
            }
            points.setdefault(repr(point), point)
        return list(points.values())[:count]

    def networks(self) -> list[NetworkSpec]:
        """Every network that the lists allow. Of a range, only its lower end is taken."""
        values = {
            name: axis if isinstance(axis, tuple) else (axis.at(name, 0),)
            for name, axis in self.axes.items()
            if name in NetworkSpec.model_fields
        }
        points = (
            dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())
        )
        return [self.trial(point).part(NetworkSpec) for point in points]

    def distributions(self) -> dict[str, BaseDistribution]:
        return {name: _distribution(name, axis) for name, axis in self.axes.items()}

    def edges(self, trial: Trial) -> list[str]:
        """The settings in which `trial` lies at an end of the space that could be moved out."""
        found = []
        for name, axis in self.axes.items():
            if name not in _OPEN_ENDED or name in trial.unused:
                continue
            if isinstance(axis, Range):
                low, high = axis.at(name, _NEAR_A_BOUND), axis.at(name, 1 - _NEAR_A_BOUND)
                can_fall = axis.min > 0
            else:
                low, high = min(axis), max(axis)
                can_fall = low > 0
            if getattr(trial, name) >= high or (can_fall and getattr(trial, name) <= low):
                found.append(name)
        return found


def _parse_axis(name: str, given: Any, where: str) -> Axis:
    if name not in _SEARCHABLE:
        raise UsageError(where + unknown("key", name, _SEARCHABLE))

    def valid(value: Any) -> Any:
        if isinstance(value, bool) and Trial.model_fields[name].annotation is not bool:
            raise UsageError(f"{where}{name} cannot be {str(value).lower()}")
        return getattr(checked(Trial, {"backbone": "", name: value}, where), name)

    if isinstance(given, Mapping):
        span = checked(Range, given, f"{where}{name}: ")
        valid(span.min), valid(span.max), valid(span.at(name, 1 / math.pi))
        if span.steps is None:
            return span
        given = [span.at(name, step / (span.steps - 1)) for step in range(span.steps)]
    values = given if isinstance(given, list | tuple) else [given]
    if not values:
        raise UsageError(f"{where}{name} is an empty list")
    if name == "choose_by" and len(values) > 1:
        raise UsageError(f"{where}choose_by ranks all the trials, so it takes one value")
    return tuple(dict.fromkeys(map(valid, values)))


def _distribution(name: str, axis: Axis) -> BaseDistribution:
    if not isinstance(axis, Range):
        return CategoricalDistribution(axis)
    if name in _WHOLE_NUMBERS:
        return IntDistribution(round(axis.min), round(axis.max), log=axis.log)
    return FloatDistribution(axis.min, axis.max, log=axis.log)
